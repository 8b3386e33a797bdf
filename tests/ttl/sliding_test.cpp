#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

TEST(Sliding, RenewsOnlyWithUnderHalfLeft) {
  Rig rig({.ttl_policy = ttl::Sliding{.base = 60s}});
  rig.cache.put(1, 0);
  rig.advance(30s);
  rig.read(1);
  EXPECT_EQ(rig.left(1), 30s);
  rig.advance(1ns);
  rig.cache.peek(1);
  EXPECT_EQ(rig.left(1), 30s - 1ns);
  rig.read(1);
  EXPECT_EQ(rig.left(1), 60s);
}

TEST(Sliding, ThresholdIsConfigurable) {
  Rig rig({.ttl_policy = ttl::Sliding{.base = 100s, .renew_below = 0.9}});
  rig.cache.put(1, 0);
  rig.advance(11s);
  rig.read(1);
  EXPECT_EQ(rig.left(1), 100s);
}

TEST(Sliding, NeverRevives) {
  Rig rig({.ttl_policy = ttl::Sliding{.base = 60s}});
  rig.cache.put(1, 0);
  rig.clock->advance(60s);
  EXPECT_FALSE(rig.cache.get(1));
  EXPECT_FALSE(rig.cache.get(1));
}

// The coarse clock trails by a few milliseconds, which is more than 1% of these lifetimes.
TEST(Sliding, ShortRenewalOnRealTimeIsEarlyByAtMostOnePercent) {
  using Clock = std::chrono::steady_clock;
  constexpr nanoseconds kLifetime = 280ms;
  const ttl::Sliding on_every_read{.base = kLifetime, .renew_below = 1};
  for (const auto& options : {IntCache::Options{.max_entries = 1, .idle_ttl = kLifetime},
                              IntCache::Options{.max_entries = 1, .ttl_policy = on_every_read}}) {
    IntCache cache(options);
    for (const auto start = Clock::now(); Clock::now() - start < 30ms;) {
      const auto before_use = Clock::now();
      if (!cache.get(1)) cache.put(1, 0);
      const nanoseconds left = cache.remaining_ttl(1).value_or(0ns);
      ASSERT_GE(left + (Clock::now() - before_use), kLifetime * 99 / 100);
    }
  }
}

TEST(Sliding, RefusesBadSettings) {
  EXPECT_THAT(refusal(ttl::Sliding{.base = 0s}), testing::HasSubstr("Sliding.base"));
  for (const double share : {0.0, 1.5, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_THAT(refusal(ttl::Sliding{.renew_below = share}), testing::HasSubstr("renew_below"));
  }
}

}  // namespace
}  // namespace mayfly::ttl_test
