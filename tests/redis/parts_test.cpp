#include <cstdint>
#include <limits>
#include <stdexcept>

#include "fixture.h"
#include "net/url.h"
#include "route/slots.h"

namespace rig {
namespace {

namespace inner = mayfly::redis::detail;
using mayfly::redis::Codec;

template <class Type>
void expect_round_trip(Type value) {
  EXPECT_EQ(Codec<Type>::decode(Codec<Type>::encode(value)), value);
}

TEST(Codec, NumbersSurviveExactly) {
  enum class Colour : std::uint8_t { red = 7 };
  expect_round_trip(std::numeric_limits<std::int64_t>::min());
  expect_round_trip(std::numeric_limits<std::uint64_t>::max());
  expect_round_trip(0.1 + 0.2);
  expect_round_trip(-std::numeric_limits<double>::infinity());
  expect_round_trip(std::numeric_limits<float>::max());
  expect_round_trip(true);
  expect_round_trip('x');
  expect_round_trip(Colour::red);
  EXPECT_EQ(Codec<int>::encode(-42), "-42");
}

TEST(Codec, RefusesWhatDoesNotFit) {
  for (const char* text : {"", "12x", " 1", "1.5", "256", "-1"})
    EXPECT_FALSE(Codec<std::uint8_t>::decode(text)) << text;
  EXPECT_FALSE(Codec<bool>::decode("2"));
}

TEST(Url, ReadsEveryPart) {
  const inner::Url url = inner::parse_url("REDISS://us%40er:p%3A+a:ss@[::1]:7000/3");
  EXPECT_TRUE(url.tls);
  EXPECT_EQ(url.user, "us@er");
  EXPECT_EQ(url.password, "p:+a:ss");
  EXPECT_EQ(url.endpoint, (inner::Endpoint{"::1", 7000}));
  EXPECT_EQ(url.database, 3U);
}

TEST(Url, FillsInWhatIsLeftOut) {
  const inner::Url url = inner::parse_url("valkey://cache/");
  EXPECT_FALSE(url.tls || url.password);
  EXPECT_EQ(url.endpoint, (inner::Endpoint{"cache", 6379}));
  EXPECT_EQ(inner::parse_url("redis://:secret@cache").password, "secret");
  EXPECT_EQ(inner::parse_url("redis://secret@cache").password, "secret");
}

TEST(Url, RefusesBadOnesWithoutQuotingThem) {
  for (const char* text : {"", "secret", "http://:secret@h", "redis://:secret@", "redis://:secret@h:0",
                           "redis://:secret@h:65536", "redis://:secret@h/x", "redis://:secret@h/1/2",
                           "redis://h?password=secret", "redis://u:1/secret@h", "redis://u:a@secret@h",
                           "redis://u:1#secret@h", "redis://u:secret"}) {
    EXPECT_THAT([&] { inner::parse_url(text); }, testing::ThrowsMessage<std::invalid_argument>(
                                                     AllOf(HasSubstr("url"), Not(HasSubstr("secret")))))
        << text;
  }
}

TEST(Slots, AgreeWithTheServer) {
  const Port bus;
  const Server server("cluster-enabled yes\ncluster-port " + bus.text());
  const std::string binary("\0\xff\x80", 3);
  for (const std::string& key :
       Keys{"", "123456789", "{a}b", "a{}{b}", "a{{b}}", "a{b}{c}", "}a{", "{", binary}) {
    EXPECT_EQ(std::to_string(inner::slot_of(key)), server.run({"CLUSTER", "KEYSLOT", key})) << key;
  }
}

inner::Reply reply_from(const std::string& bytes) {
  inner::ReplyReader reader;
  reader.feed(bytes);
  return reader.next();
}

TEST(Slots, ReadRedirects) {
  const auto target = [](const std::string& error) {
    const auto redirect = inner::read_redirect(reply_from('-' + error + "\r\n").view(), {"asked", 1});
    return redirect ? redirect->target.text() : "none";
  };
  EXPECT_EQ(target("MOVED 12 ::1:7000"), "::1:7000");
  EXPECT_EQ(target("ASK 12 :7000"), "asked:7000");
  for (const char* error : {"MOVED 12 ?:7000", "MOVED 12 h:99999", "MOVED ", "ERR no"})
    EXPECT_EQ(target(error), "none");
}

TEST(Slots, SkipMalformedRanges) {
  const std::string node = "*2\r\n$1\r\nh\r\n:7000\r\n";
  const inner::Reply reply = reply_from("*4\r\n:1\r\n*3\r\n:-1\r\n:5\r\n" + node + "*3\r\n:0\r\n:16384\r\n" +
                                        node + "*3\r\n:2\r\n:9\r\n" + node);
  const std::vector<inner::SlotRange> ranges = inner::read_slot_ranges(reply.view(), {"asked", 1});
  ASSERT_EQ(ranges.size(), 1U);
  EXPECT_EQ(ranges[0].last, 9U);
}

TEST(Options, BadOnesAreRefusedByName) {
  const Port unused;
  const auto expect_refused = [&](const std::string& field,
                                  const std::function<void(Shared::Options&)>& spoil) {
    Shared::Options options = patient("redis://127.0.0.1:" + unused.text());
    spoil(options);
    EXPECT_THAT([&] { Shared{options}; }, testing::ThrowsMessage<std::invalid_argument>(HasSubstr(field)));
  };
  expect_refused("url", [](Shared::Options& options) { options.url = ""; });
  expect_refused("name", [](Shared::Options& options) { options.name = ""; });
  expect_refused("max_entries", [](Shared::Options& options) { options.local.max_entries = {}; });
  expect_refused("timeout", [](Shared::Options& options) { options.timeout = 0s; });
  expect_refused("lease", [](Shared::Options& options) { options.lease = -1s; });
  expect_refused("ttl_jitter", [](Shared::Options& options) { options.local.ttl_jitter = 2; });
  expect_refused("stale_if_error", [](Shared::Options& options) { options.local.stale_if_error = 1s; });
  expect_refused(
      "base", [](Shared::Options& options) { options.local.ttl_policy = mayfly::ttl::Sliding{.base = 0s}; });
  expect_refused("rediss://", [](Shared::Options& options) { options.tls.ca_file = "ca.pem"; });
  expect_refused("tls.ca_file", [](Shared::Options& options) {
    options.url.insert(5, "s");
    options.tls.ca_file = "no such file";
  });
}

}  // namespace
}  // namespace rig
