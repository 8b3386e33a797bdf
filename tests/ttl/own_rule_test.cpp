#include <limits>
#include <string_view>

#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

// The value is the lifetime in seconds. An update keeps the deadline, a read adds a second, and 13 throws.
struct Ticket {
  static Duration on_create(int /*key*/, int value) {
    if (value == 13) throw std::runtime_error("unlucky");
    return std::chrono::seconds(value);
  }
  static Duration on_update(int /*key*/, int /*value*/, nanoseconds remaining) { return remaining; }
  static Duration on_read(int key, int /*value*/, nanoseconds remaining) {
    if (key == 13) throw std::runtime_error("unlucky");
    return key < 0 ? -1s : remaining + 1s;
  }
  static std::vector<ttl::Lifetime> lifetimes() { return {{"as printed", 1s}}; }
};

TEST(OwnRule, HooksSeeCreateUpdateAndRead) {
  Rig rig({.ttl_policy = Ticket{}});
  EXPECT_EQ(rig.lifetime_of_write(1, 10), 10s);
  rig.advance(4s);
  EXPECT_EQ(rig.lifetime_of_write(1, 99), 6s);
  rig.read(1);
  EXPECT_EQ(rig.left(1), 7s);
  EXPECT_EQ(rig.cache.ttl_lifetimes().at(0).label, "as printed");
}

TEST(OwnRule, WriteOverAnExpiredEntryIsACreate) {
  Rig alone({.ttl_policy = Ticket{}});
  Rig combined({.ttl_policy = ttl::shortest(Ticket{}, ttl::Fixed{10s})});
  for (Rig* rig : {&alone, &combined}) {
    rig->cache.put(1, rig == &alone ? 10 : 11);
    rig->clock->advance(10s);
    EXPECT_EQ(rig->lifetime_of_write(1, 5), 5s);
  }
}

TEST(OwnRule, ReadCanEndAnEntry) {
  Rig rig({.ttl_policy = Ticket{}});
  rig.cache.put(-1, 100);
  EXPECT_TRUE(rig.cache.get(-1));
  EXPECT_FALSE(rig.cache.get(-1));
  rig.cache.cleanup();
  EXPECT_EQ(rig.cache.size(), 0);
}

TEST(OwnRule, ExceptionReachesTheCallerAndHarmsNothing) {
  Rig rig({.ttl_policy = Ticket{}});
  EXPECT_THROW(rig.cache.put(1, 13), std::runtime_error);
  EXPECT_EQ(rig.cache.size(), 0);
  rig.cache.put(13, 10);
  for (int attempt = 0; attempt < 100; ++attempt) EXPECT_THROW(rig.cache.get(13), std::runtime_error);
  EXPECT_EQ(rig.left(13), 10s);
  rig.advance(10s);
  EXPECT_EQ(rig.cache.size(), 0);
}

TEST(OwnRule, NonsenseStoresNothingOrStopsAtTheCap) {
  using Seconds = std::chrono::duration<double>;
  double answer = 1;
  Rig rig({.ttl = 1h, .ttl_policy = [&](int, int) { return Seconds(answer); }});
  for (const double nonsense : {0.0, -1e300, std::numeric_limits<double>::quiet_NaN()}) {
    answer = 1e300;
    EXPECT_EQ(rig.lifetime_of_write(1), 1h);
    answer = nonsense;
    EXPECT_FALSE(rig.cache.put(1, 0));
    EXPECT_FALSE(rig.cache.contains(1));
  }
}

TEST(OwnRule, MayCallTheCache) {
  IntCache* cache = nullptr;
  Rig rig({.ttl_policy = [&](int key, int) { return cache->contains(key - 1) ? 2s : 1s; }});
  cache = &rig.cache;
  EXPECT_EQ(rig.lifetime_of_write(1), 1s);
  EXPECT_EQ(rig.lifetime_of_write(2), 2s);
}

TEST(OwnRule, TakesAStringKeyInAnyForm) {
  const auto lifetime_under = [](Cache<std::string, std::string>::TtlPolicy rule) {
    return RigOf<std::string, std::string>({.ttl_policy = std::move(rule)}).lifetime_of_write("key");
  };
  using std::chrono::seconds;
  EXPECT_EQ(lifetime_under([](std::string_view key, const std::string&) { return seconds(key.size()); }), 3s);
  EXPECT_EQ(lifetime_under([](const std::string& key, const std::string&) { return seconds(key.size()); }),
            3s);
  EXPECT_EQ(lifetime_under([](const auto& key, const auto&) { return seconds(key.size()); }), 3s);
}

}  // namespace
}  // namespace mayfly::ttl_test
