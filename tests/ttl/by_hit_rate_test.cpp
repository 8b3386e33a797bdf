#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

using testing::HasSubstr;

// 1,000 lookups, of which `hits` hit. Returns the lifetime that a write then gets.
nanoseconds after_lookups(Rig& rig, int hits) {
  rig.cache.put(0, 0, {.ttl = 1h});
  rig.read(0, hits);
  rig.read(-1, 1000 - hits);
  return rig.lifetime_of_write(1);
}

// The same, with hits and misses evenly mixed over ten minutes.
nanoseconds after_steady_lookups(Rig& rig, int hits) {
  rig.cache.put(0, 0, {.ttl = 1h});
  for (int lookup = 0; lookup < 3000; ++lookup, rig.clock->advance(200ms)) {
    rig.read((lookup + 1) * hits / 1000 > lookup * hits / 1000 ? 0 : -1);
  }
  return rig.lifetime_of_write(1);
}

TEST(ByHitRate, EachTierStartsJustOverItsRate) {
  for (const auto& [hits, lifetime] : std::initializer_list<std::pair<int, nanoseconds>>{{1000, 1h},
                                                                                         {951, 1h},
                                                                                         {950, 30min},
                                                                                         {801, 30min},
                                                                                         {800, 10min},
                                                                                         {601, 10min},
                                                                                         {600, 5min},
                                                                                         {0, 5min}}) {
    Rig rig({.ttl_policy = ttl::ByHitRate{.hysteresis = 0}});
    EXPECT_EQ(after_lookups(rig, hits), lifetime) << hits;
  }
}

TEST(ByHitRate, TooLittleTrafficCountsAsAllHits) {
  Rig rig({.ttl_policy = ttl::ByHitRate{}});
  EXPECT_EQ(rig.lifetime_of_write(1), 1h);
  rig.read(-1, 49);
  EXPECT_EQ(rig.lifetime_of_write(1), 1h);
  rig.read(-1);
  EXPECT_EQ(rig.lifetime_of_write(1), 5min);
}

TEST(ByHitRate, OldTrafficFades) {
  Rig rig({.ttl_policy = ttl::ByHitRate{}});
  ASSERT_EQ(after_lookups(rig, 0), 5min);
  EXPECT_EQ(after_steady_lookups(rig, 1000), 1h);
  ASSERT_EQ(after_steady_lookups(rig, 100), 5min);
  rig.advance(1h);
  EXPECT_EQ(rig.lifetime_of_write(1), 1h);
}

TEST(ByHitRate, RateNearABoundaryKeepsItsTier) {
  Rig rig({.ttl_policy = ttl::ByHitRate{}});
  EXPECT_EQ(after_steady_lookups(rig, 850), 30min);
  EXPECT_EQ(after_steady_lookups(rig, 790), 30min);
  EXPECT_EQ(after_steady_lookups(rig, 760), 10min);
  EXPECT_EQ(after_steady_lookups(rig, 810), 10min);
  EXPECT_EQ(after_steady_lookups(rig, 840), 30min);
}

TEST(ByHitRate, TierWithinTheMarginOfAllHitsIsReached) {
  Rig rig({.ttl_policy = ttl::ByHitRate{.tiers = {{0.99, 1h}}}});
  ASSERT_EQ(after_steady_lookups(rig, 900), 5min);
  after_steady_lookups(rig, 1000);
  EXPECT_EQ(after_steady_lookups(rig, 1000), 1h);
}

// Every second read would miss on a five-minute TTL, which would then never grow.
TEST(ByHitRate, ShortLifetimeDoesNotKeepItselfShort) {
  for (const int keys : {250, 10'000}) {
    Rig rig({.ttl_policy = ttl::ByHitRate{}});
    for (int round = 0; round < 7; ++round) {
      for (int key = 0; key < keys; ++key) {
        rig.request(key);
        if ((key + 1) % (keys / 50) == 0) rig.advance(5s);
      }
      if (round == 0) {
        ASSERT_EQ(rig.lifetime_of_write(-1), 5min);
      }
    }
    EXPECT_EQ(rig.lifetime_of_write(-1), 1h) << keys;
  }
}

TEST(ByHitRate, OnlyMissesFromExpiryAreExcused) {
  for (const bool erased : {false, true}) {
    Rig rig({.ttl_policy = ttl::ByHitRate{}});
    for (int key = 0; key < 500; ++key) rig.cache.put(key, 0);
    if (erased) rig.cache.clear();
    rig.advance(10h);
    for (int key = 0; key < 500; ++key) rig.read(key);
    EXPECT_EQ(rig.lifetime_of_write(-1), erased ? nanoseconds(5min) : 1h);
  }
}

TEST(ByHitRate, MarksTheTierInForce) {
  Rig rig({.ttl_policy = ttl::ByHitRate{}});
  after_lookups(rig, 700);
  const auto rows = rig.cache.ttl_lifetimes();
  ASSERT_EQ(rows.size(), 4);
  for (const auto& row : rows) EXPECT_EQ(row.in_force, row.label == "hit rate over 60%") << row.label;
}

TEST(ByHitRate, RefusesBadTables) {
  EXPECT_THAT(refusal(ttl::ByHitRate{.tiers = {{95, 1h}}}), HasSubstr("write 95% as 0.95"));
  EXPECT_THAT(refusal(ttl::ByHitRate{.tiers = {{0.5, 1h}, {0.9, 2h}}}), HasSubstr("tiers[1].over"));
  EXPECT_THAT(refusal(ttl::ByHitRate{.half_life = 0s}), HasSubstr("half_life"));
  EXPECT_THAT(refusal(ttl::ByHitRate{.min_lookups = 0}), HasSubstr("min_lookups"));
  EXPECT_THAT(refusal(ttl::ByHitRate{.hysteresis = -0.1}), HasSubstr("hysteresis"));
}

}  // namespace
}  // namespace mayfly::ttl_test
