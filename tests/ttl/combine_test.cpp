#include <limits>

#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

using testing::HasSubstr;

TEST(Combine, ShortestLetsNoRuleExtendPastAnother) {
  Rig rig({.ttl_policy = ttl::shortest(ttl::Sliding{.base = 60s}, ttl::Fixed{130s}, ttl::Fixed{1h})});
  EXPECT_EQ(rig.lifetime_of_write(1), 60s);
  rig.advance(40s);
  rig.read(1);
  EXPECT_EQ(rig.left(1), 60s);
  rig.advance(40s);
  rig.read(1);
  EXPECT_EQ(rig.left(1), 50s);
}

TEST(Combine, LongestFollowsWhicheverRuleKeepsTheEntry) {
  Rig rig({.ttl_policy = ttl::longest(ttl::Sliding{.base = 20s}, ttl::ByFrequency{})});
  EXPECT_EQ(rig.lifetime_of_write(1), 1min);
  rig.advance(50s);
  rig.read(1);
  EXPECT_EQ(rig.left(1), 20s);
  rig.read(1, 100);
  EXPECT_EQ(rig.left(1), 10min - 50s);
}

TEST(Combine, PartsKeepTheirHistory) {
  Rig rig({.ttl = 5min, .ttl_policy = ttl::shortest(ttl::Fixed{1h}, ttl::ByFrequency{.period = 1h})});
  rig.cache.put(1, 0);
  rig.read(1, 100);
  rig.advance(6min);
  EXPECT_EQ(rig.lifetime_of_write(1), 5min);
}

TEST(Combine, FactorAtTheWriteAlsoScalesRenewals) {
  double factor = 0.1;
  Rig rig({.ttl_policy = ttl::scaled(ttl::Sliding{.base = 100s}, [&] { return factor; })});
  EXPECT_EQ(std::chrono::round<std::chrono::milliseconds>(rig.lifetime_of_write(1)), 10s);
  factor = 2;
  EXPECT_EQ(rig.lifetime_of_write(2), 200s);
  rig.advance(6s);
  rig.read(1);
  EXPECT_EQ(std::chrono::round<std::chrono::milliseconds>(rig.left(1)), 10s);
}

TEST(Combine, OneRuleScalesAnother) {
  const ttl::ByTimeOfDay day{.zone = [](std::chrono::sys_seconds) { return 12h; }};
  Rig rig({.ttl_policy = ttl::scaled(ttl::ByFrequency{}, day, 15min)});
  EXPECT_EQ(rig.lifetime_of_write(1), 2min);
  rig.read(1, 100);
  EXPECT_EQ(rig.left(1), 20min);
  EXPECT_EQ(rig.cache.ttl_lifetimes().at(4).label, "scaled by: 10:00-14:00");
}

TEST(Combine, NonsenseFactorStoresNothingOrStopsAtTheCap) {
  double factor = 1;
  Rig rig({.ttl = 1h, .ttl_policy = ttl::scaled(ttl::Fixed{1min}, [&] { return factor; })});
  for (const double nonsense : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
    factor = nonsense;
    EXPECT_FALSE(rig.cache.put(1, 0)) << nonsense;
  }
  factor = std::numeric_limits<double>::infinity();
  EXPECT_EQ(rig.lifetime_of_write(1), 1h);
}

TEST(Combine, ReadsKeepTheJitter) {
  Rig rig({.ttl_policy = ttl::longest(ttl::Sliding{}, ttl::Fixed{1s}), .ttl_jitter = 0.3});
  const nanoseconds jittered = rig.lifetime_of_write(1);
  ASSERT_LT(jittered, 15min);
  rig.read(1);
  EXPECT_EQ(rig.left(1), jittered);
}

TEST(Combine, TakesRulesChosenAtRunTime) {
  Rig rig({.ttl_policy = ttl::shortest(IntCache::TtlPolicy(), IntCache::TtlPolicy(ttl::Fixed{1s}))});
  EXPECT_EQ(rig.lifetime_of_write(1), 1s);
}

TEST(Combine, RefusesBadParts) {
  EXPECT_THAT(refusal(ttl::longest(ttl::Fixed{}, ttl::Sliding{.base = 0s})), HasSubstr("Sliding.base"));
  EXPECT_THAT(refusal(ttl::scaled(ttl::Fixed{}, nullptr)), HasSubstr("empty factor"));
  EXPECT_THAT(refusal(ttl::scaled(ttl::Fixed{}, ttl::Fixed{}, 0s)), HasSubstr("neutral"));
  const ttl::ByChangeRate large;
  EXPECT_THAT(refusal(ttl::shortest(large, large, large)), HasSubstr("too many rules"));
}

}  // namespace
}  // namespace mayfly::ttl_test
