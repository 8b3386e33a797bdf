// Promises 2, 3, 4 and 9: what a write stores, refuses and evicts.

#include <limits>

#include "support/fixture.h"

namespace mayfly::test {
namespace {

MAYFLY_CACHE_SUITE(Limits);

TEST_P(Limits, AWriteToAFullCacheIsVisible) {
  for (const std::size_t capacity : {1U, 2U, 7U, 300U}) {
    Numbers cache(with({.max_entries = capacity}));
    for (int key = 0; key < 1000; ++key) {
      ASSERT_TRUE(cache.put(key, key));
      ASSERT_EQ(value_of(cache.get(key)), key);
      ASSERT_EQ(cache.size(), std::min(capacity, static_cast<std::size_t>(key) + 1));
    }
  }
}

TEST_P(Limits, ZeroStoresNothing) {
  for (const Numbers::Options& options : {with({.max_entries = 0}), with({.max_bytes = 0})}) {
    Numbers cache(options);
    EXPECT_FALSE(cache.put(1, 10, {.bytes = 0}));
    EXPECT_FALSE(cache.get(1));
  }
}

TEST_P(Limits, ARefusedOverwriteRemovesOnlyTheOldValue) {
  for (const PutOptions& refused : {PutOptions{.ttl = 0s}, PutOptions{.ttl = -1s}, PutOptions{.idle_ttl = 0s},
                                    PutOptions{.bytes = 1001}}) {
    Numbers cache(with({.max_entries = 2, .max_bytes = 1000, .on_removal = record()}));
    fill(cache, 2);
    EXPECT_FALSE(cache.put(1, 11, refused));
    EXPECT_FALSE(cache.get(1));
    EXPECT_TRUE(cache.get(0));
    EXPECT_EQ(events(), "1=1 replaced");
  }
}

TEST_P(Limits, TheDeadGoBeforeTheLiving) {
  Numbers cache(with({.max_entries = 2}));
  cache.put(1, 1, {.ttl = 100s});
  cache.put(2, 2, {.ttl = 10s});
  cache.get(2);
  advance_to(11s);
  cache.put(3, 3);
  EXPECT_TRUE(cache.get(1));
  EXPECT_TRUE(cache.get(3));
}

TEST_P(Limits, TheDeadGoFirstWithoutWaitingForTheBackground) {
  Numbers cache({.max_entries = 1000, .eviction = GetParam(), .clock = clock});
  for (int key = 0; key < 1000; ++key) cache.put(key, key, {.ttl = key < 990 ? 1h : 10s});
  advance_to(10s);
  for (int key = 1000; key < 1010; ++key) cache.put(key, key);
  EXPECT_EQ(cache.stats().evicted, 0U);
}

TEST_P(Limits, AnOverwriteChangesTheWeight) {
  Numbers cache(with({.max_bytes = 100, .on_removal = record()}));
  fill(cache, 2, {.bytes = 30});
  cache.put(1, 70, {.bytes = 70});
  EXPECT_EQ(events(), "1=1 replaced");
  cache.put(1, 80, {.bytes = 80});
  EXPECT_EQ(events(), "0=0 evicted, 1=70 replaced");
  cache.put(1, 10, {.bytes = 10});
  EXPECT_EQ(cache.bytes(), 10U);
}

TEST_P(Limits, TheLeastValuedEntryMayGrow) {
  for (int grown = 0; grown < 4; ++grown) {
    Numbers cache(with({.max_bytes = 100}));
    for (int key = 0; key < 4; ++key) cache.put(key, key, {.bytes = key == grown ? 90 : 1});
    EXPECT_TRUE(cache.put(grown, 10, {.bytes = 99}));
    EXPECT_EQ(cache.size(), 2U);
  }
}

TEST_P(Limits, AnOversizeEntryFlushesNothing) {
  Numbers cache(with({.max_bytes = 100}));
  fill(cache, 10, {.bytes = 10});
  EXPECT_FALSE(cache.put(99, 0, {.bytes = 101}));
  EXPECT_FALSE(cache.put(99, 0, {.bytes = std::numeric_limits<std::size_t>::max()}));
  EXPECT_EQ(cache.size(), 10U);
}

TEST_P(Limits, AWriteEvictsWhatItNeedsUpToEverything) {
  Numbers cache(with({.max_bytes = 1000}));
  fill(cache, 100, {.bytes = 10});
  cache.put(100, 0, {.bytes = 25});
  EXPECT_EQ(cache.bytes(), 995U);
  EXPECT_TRUE(cache.put(101, 0, {.bytes = 1000}));
  EXPECT_TRUE(cache.get(101));
  EXPECT_EQ(cache.size(), 1U);
}

TEST_P(Limits, HugeWeightsDoNotWrapAround) {
  constexpr std::size_t kHalf = (std::numeric_limits<std::size_t>::max() / 2) + 1;
  Numbers cache(with({.max_bytes = kHalf + 100}));
  fill(cache, 3, {.bytes = kHalf});
  EXPECT_EQ(cache.size(), 1U);
  EXPECT_EQ(cache.bytes(), kHalf);
}

TEST_P(Limits, ChangeWhileRunning) {
  Numbers cache(with({.max_entries = 1000}));
  fill(cache, 1000, {.bytes = 10});
  cache.set_max_entries(100);
  EXPECT_EQ(cache.size(), 100U);
  cache.set_max_bytes(505);
  EXPECT_EQ(cache.bytes(), 500U);
  cache.set_max_bytes(unbounded);
  cache.set_max_entries(unbounded);
  fill(cache, 2000, {.bytes = 10});
  EXPECT_EQ(cache.bytes(), 20'000U);
  cache.set_max_entries(0);
  EXPECT_EQ(cache.size(), 0U);
}

TEST_P(Limits, CleanupTrimsToTheSoftLimit) {
  for (Numbers::Options options : {with({.max_entries = 1000}), with({.max_bytes = 10'000})}) {
    options.soft_limit = 0.75;
    Numbers cache(options);
    fill(cache, 1000, {.bytes = 10});
    EXPECT_EQ(cache.size(), 1000U);
    cache.cleanup();
    EXPECT_EQ(cache.size(), 750U);
  }
}

TEST_P(Limits, HoldUnderFourWriters) {
  Numbers cache(with({.max_entries = 60, .max_bytes = 1000}));
  in_parallel(4, [&](int thread) {
    for (int step = 0; step < 3000; ++step) {
      const int weight = step % 500 == 0 ? 1000 : 1 + (step % 32);
      ASSERT_TRUE(cache.put((step * 7 + thread) % 300, step, {.bytes = weight}));
      ASSERT_LE(cache.bytes(), 1000U);
      ASSERT_LE(cache.size(), 60U);
    }
  });
}

TEST(Weights, CannotWrapTheTotalWhileBytesHaveNoLimit) {
  Numbers cache({.max_entries = 10});
  EXPECT_FALSE(cache.put(1, 1, {.bytes = SIZE_MAX}));
  EXPECT_TRUE(cache.put(2, 2, {.bytes = 11}));
  EXPECT_EQ(cache.bytes(), 11U);
}

TEST(Lru, EvictsTheLeastRecentlyUsed) {
  std::string evicted;
  Texts cache(
      {.max_entries = 3,
       .eviction = Eviction::lru,
       .on_removal = [&](const std::string& key, const std::string&, RemovalCause) { evicted += key; }});
  for (const char* key : {"A", "B", "C"}) cache.put(key, "");
  cache.get("B");
  cache.peek("A");
  cache.contains("C");
  cache.put("D", "");
  cache.put("E", "");
  EXPECT_EQ(evicted, "AC");
}

TEST(Lru, IsExactWhenThreadsTakeTurns) {
  Numbers cache({.max_entries = 20, .eviction = Eviction::lru});
  fill(cache, 20);
  for (int key = 19; key >= 0; --key) on_another_thread([&] { cache.get(key); });
  for (int key = 19; key >= 0; --key) {
    ASSERT_TRUE(cache.contains(key));
    cache.put(100 + key, 0);
    ASSERT_FALSE(cache.contains(key));
  }
}

}  // namespace
}  // namespace mayfly::test
