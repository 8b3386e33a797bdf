#include <map>
#include <optional>
#include <vector>

#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

using testing::HasSubstr;

// Reloads key 0 with the same value and key 1 with a new one, each after its entry was freed, or else at
// once. Returns the ratio of the lifetimes that they end with.
template <class Value, class Rule, class Make>
double steady_over_changing(Rule rule, Make make, bool freed = true) {
  RigOf<int, Value> rig({.ttl = 10min, .ttl_policy = std::move(rule)});
  for (int round = 0; round < 12; ++round) {
    rig.advance(freed ? 10min : 1s);
    rig.cache.put(0, make(0));
    rig.cache.put(1, make(round));
  }
  return static_cast<double>(rig.left(0).count()) / static_cast<double>(rig.left(1).count());
}

TEST(ByChangeRate, LifetimeOfASteadyValueAtMostDoublesUpToTheCap) {
  Rig rig({.ttl = 24h, .ttl_policy = ttl::ByChangeRate{}});
  nanoseconds lifetime = rig.lifetime_of_write(1);
  EXPECT_EQ(lifetime, 1min);
  for (int reload = 0; reload < 30; ++reload) {
    rig.advance(24h);
    const nanoseconds next = rig.lifetime_of_write(1);
    EXPECT_GE(next, lifetime);
    EXPECT_LE(next, 2 * lifetime);
    lifetime = next;
  }
  EXPECT_EQ(lifetime, 24h);
}

TEST(ByChangeRate, ValueThatStartsToChangeFallsToTheMinimum) {
  Rig rig({.ttl = 1h, .ttl_policy = ttl::ByChangeRate{.min_lifetime = 3s}});
  for (int reload = 0; reload < 100; ++reload) rig.advance(rig.lifetime_of_write(1));
  ASSERT_GT(rig.lifetime_of_write(1), 30min);
  for (int version = 1; version < 300; ++version) rig.advance(rig.lifetime_of_write(1, version));
  EXPECT_LT(rig.lifetime_of_write(1, -1), 30s);
  for (int version = 1; version < 3000; ++version) rig.advance(rig.lifetime_of_write(1, version));
  EXPECT_EQ(rig.lifetime_of_write(1, -1), 3s);
}

TEST(ByChangeRate, BusierKeyIsReloadedSooner) {
  Rig rig({.ttl = 1h, .ttl_policy = ttl::ByChangeRate{}});
  for (int round = 0; round < 10; ++round) {
    rig.advance(10min);
    rig.cache.put(0, round / 2);
    rig.cache.put(1, round / 2);
    rig.read(1, 1000);
  }
  EXPECT_GT(rig.left(0), 5 * rig.left(1));
}

TEST(ByChangeRate, ReadsNeverExtend) {
  Rig rig({.ttl = 1h, .ttl_policy = ttl::ByChangeRate{}});
  const nanoseconds lifetime = rig.lifetime_of_write(1);
  rig.advance(lifetime - 1s);
  rig.read(1, 100);
  EXPECT_EQ(rig.left(1), 1s);
}

TEST(ByChangeRate, LearnsFromLoads) {
  Rig rig({.ttl = 10min, .ttl_policy = ttl::ByChangeRate{}});
  for (int round = 0; round < 12; ++round) {
    rig.advance(10min);
    for (const int key : {0, 1}) rig.cache.get_or_load(key, [round](int wanted) { return wanted * round; });
  }
  EXPECT_GT(rig.left(0), 5 * rig.left(1));
}

TEST(ByChangeRate, RemembersManyKeysWhileItsHistoryGrows) {
  constexpr int kKeys = 6000;
  Rig rig({.ttl = 10min, .ttl_policy = ttl::ByChangeRate{}});
  for (int round = 0; round < 8; ++round) {
    rig.advance(10min);
    for (int key = 0; key < kKeys; ++key) rig.cache.put(key, key % 2 * round);
  }
  int told_apart = 0;
  for (int key = 0; key < kKeys; key += 2) told_apart += rig.left(key) > 3 * rig.left(key + 1) ? 1 : 0;
  EXPECT_GT(told_apart, kKeys / 2 * 9 / 10);
}

struct Page {
  std::string etag;
  int fetched_at = 0;
  bool operator==(const Page&) const = default;
};

TEST(ByChangeRate, ComparesByEqualityOrByAUsersFingerprint) {
  EXPECT_GT(steady_over_changing<Page>(
                ttl::ByChangeRate{.min_lifetime = 1ms},
                [](int version) { return Page{std::to_string(version)}; }, false),
            3);
  int fetches = 0;
  EXPECT_GT(steady_over_changing<Page>(ttl::ByChangeRate{}.compared_by(&Page::etag),
                                       [&](int version) { return Page{std::to_string(version), ++fetches}; }),
            5);
}

TEST(ByChangeRate, FollowsSmartPointers) {
  using Shared = std::shared_ptr<const std::string>;
  const auto make = [](int version) { return std::make_shared<const std::string>(std::to_string(version)); };
  EXPECT_GT(steady_over_changing<Shared>(ttl::ByChangeRate{}, make), 5);
  EXPECT_GT(steady_over_changing<Shared>(ttl::ByChangeRate{.min_lifetime = 1ms}, make, false), 3);
}

TEST(ByChangeRate, FingerprintsFollowContent) {
  struct Point {
    int x, y;
  };
  const auto print = [](const auto& value) { return detail::fold_fingerprint(value, 0); };
  using Table = std::map<std::string, std::vector<double>>;
  EXPECT_EQ(print(Table{{"a", {1, 2}}}), print(Table{{"a", {1, 2}}}));
  EXPECT_NE(print(Table{{"a", {1, 2}}}), print(Table{{"a", {1, 3}}}));
  EXPECT_NE(print(std::vector<std::string>{"ab", "c"}), print(std::vector<std::string>{"a", "bc"}));
  EXPECT_NE(print(std::optional<int>()), print(std::optional<int>(0)));
  EXPECT_NE(print(Point{1, 2}), print(Point{2, 1}));
  static_assert(!detail::HasFingerprint<Page> && !detail::HasFingerprint<std::vector<Page>>);
}

TEST(ByChangeRate, RefusesBadSettings) {
  EXPECT_THAT([] { const Rig rig({.ttl_policy = ttl::ByChangeRate{}}); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("needs Options::ttl")));
  EXPECT_THAT(refusal(ttl::ByChangeRate{.stale_read_cost = 0}), HasSubstr("stale_read_cost"));
  EXPECT_THAT(refusal(ttl::ByChangeRate{.min_lifetime = 0s}), HasSubstr("min_lifetime"));
}

}  // namespace
}  // namespace mayfly::ttl_test
