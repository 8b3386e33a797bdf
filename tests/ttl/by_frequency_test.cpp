#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

using testing::HasSubstr;

TEST(ByFrequency, EachTierStartsJustOverItsCount) {
  Rig rig({.ttl_policy = ttl::ByFrequency{}});
  rig.cache.put(1, 0);
  int accesses = 1;
  for (const auto& [count, lifetime] : std::initializer_list<std::pair<int, nanoseconds>>{
           {1, 1min}, {100, 1min}, {101, 10min}, {1000, 10min}, {1001, 1h}, {10'000, 1h}, {10'001, 2h}}) {
    rig.read(1, count - std::exchange(accesses, count));
    EXPECT_EQ(rig.left(1), lifetime) << count;
  }
}

TEST(ByFrequency, LongerTierCountsFromTheWrite) {
  Rig rig({.ttl_policy = ttl::ByFrequency{}});
  rig.cache.put(1, 0);
  rig.advance(50s);
  rig.read(1, 100);
  EXPECT_EQ(rig.left(1), 10min - 50s);
}

TEST(ByFrequency, CoolingDoesNotShortenAnEntry) {
  Rig rig({.ttl_policy = ttl::ByFrequency{}});
  rig.cache.put(1, 0);
  rig.read(1, 1000);
  rig.advance(30min);
  rig.read(1, 200);
  EXPECT_EQ(rig.left(1), 30min);
}

TEST(ByFrequency, CountHalvesOncePerElapsedMinute) {
  const auto lifetime_after = [](nanoseconds pause) {
    Rig rig({.ttl_policy = ttl::ByFrequency{}});
    rig.cache.put(1, 0);
    rig.read(1, 799);
    rig.advance(pause);
    return rig.lifetime_of_write(1);
  };
  EXPECT_EQ(lifetime_after(4min - 1ns), 10min);  // 800 / 8, and the write
  EXPECT_EQ(lifetime_after(4min), 1min);
  EXPECT_EQ(lifetime_after(64min), 1min);
}

TEST(ByFrequency, CountSurvivesExpiryAndAFloodOfOtherKeys) {
  Rig rig({.ttl = 5s, .ttl_policy = ttl::ByFrequency{.otherwise = 10ms}});
  rig.cache.put(0, 0);
  rig.read(0, 200);
  rig.advance(5s);
  for (int key = 1; key <= 30'000; ++key) {
    rig.cache.put(key, 0);
    if (key % 100 == 0) rig.advance(10ms);
  }
  ASSERT_EQ(rig.cache.size(), 0);
  EXPECT_EQ(rig.lifetime_of_write(0), 5s);
}

TEST(ByFrequency, ReadsKeepTheJitter) {
  Rig rig({.ttl_policy = ttl::ByFrequency{}, .ttl_jitter = 0.5});
  const nanoseconds jittered = rig.lifetime_of_write(1);
  ASSERT_LT(jittered, 1min);
  rig.read(1, 10);
  EXPECT_EQ(rig.left(1), jittered);
}

TEST(ByFrequency, SampledCountsOnRealTimeFindTheTier) {
  const ttl::ByFrequency rule{.period = std::chrono::hours::max()};
  for (const IntCache::TtlPolicy& policy :
       {IntCache::TtlPolicy(rule), IntCache::TtlPolicy(ttl::longest(rule, ttl::Sliding{})),
        IntCache::TtlPolicy(ttl::scaled(rule, [] { return 1.0; }))}) {
    IntCache cache({.max_entries = 10, .ttl_policy = policy});
    cache.put(1, 0);
    for (int look = 0; look < 30'000; ++look) cache.peek(1);
    cache.put(1, 0);
    EXPECT_LE(cache.remaining_ttl(1), 15min);
    for (int read = 0; read < 3000; ++read) cache.get(1);
    EXPECT_GT(cache.remaining_ttl(1), 30min);
    EXPECT_LE(cache.remaining_ttl(1), 1h);
  }
}

TEST(ByFrequency, ListsItsTiers) {
  const auto rows = Rig({.ttl_policy = ttl::ByFrequency{}}).cache.ttl_lifetimes();
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[0].label, "over 10000 accesses");
  EXPECT_EQ(rows[0].lifetime, 2h);
  EXPECT_EQ(rows[3].lifetime, 1min);
}

TEST(ByFrequency, RefusesBadTables) {
  EXPECT_THAT(refusal(ttl::ByFrequency{.tiers = {{10, 1h}, {100, 2h}}}), HasSubstr("tiers[1].over"));
  EXPECT_THAT(refusal(ttl::ByFrequency{.tiers = {{10, 1h}, {10, 2h}}}), HasSubstr("tiers[1].over"));
  EXPECT_THAT(refusal(ttl::ByFrequency{.tiers = {{-1, 1h}}}), HasSubstr("tiers[0].over"));
  EXPECT_THAT(refusal(ttl::ByFrequency{.tiers = {{1'000'000'000, 1h}}}), HasSubstr("tiers[0].over"));
  EXPECT_THAT(refusal(ttl::ByFrequency{.tiers = {{10, 0s}}}), HasSubstr("tiers[0].lifetime"));
  EXPECT_THAT(refusal(ttl::ByFrequency{.otherwise = -1s}), HasSubstr("otherwise"));
  EXPECT_THAT(refusal(ttl::ByFrequency{.period = 0s}), HasSubstr("period"));
  EXPECT_EQ(refusal(ttl::ByFrequency{.tiers = {}}), "accepted");
}

}  // namespace
}  // namespace mayfly::ttl_test
