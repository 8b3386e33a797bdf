// Each call, on one thread.

#include <stdexcept>

#include "support/fixture.h"

namespace mayfly::test {
namespace {

MAYFLY_CACHE_SUITE(Calls);

int increment(const int* count) { return count == nullptr ? 1 : *count + 1; }

TEST_P(Calls, PutGetOverwriteErase) {
  Numbers cache(with({.max_entries = 10}));
  EXPECT_FALSE(cache.get(1));
  EXPECT_TRUE(cache.put(1, 10));
  EXPECT_EQ(value_of(cache.get(1)), 10);
  EXPECT_TRUE(cache.put(1, 11));
  EXPECT_EQ(value_of(cache.peek(1)), 11);
  EXPECT_EQ(cache.size(), 1U);
  EXPECT_TRUE(cache.erase(1));
  EXPECT_FALSE(cache.erase(1));
  EXPECT_FALSE(cache.contains(1));
  EXPECT_EQ(cache.bytes(), 0U);
}

TEST_P(Calls, StatsCountExactly) {
  Numbers cache(with({.max_entries = 3, .ttl = 10s}));
  fill(cache, 5);
  for (const int key : {4, 4, 4, 9}) cache.get(key);
  cache.peek(4);
  cache.contains(9);
  advance_to(10s);
  cache.cleanup();
  const Stats stats = cache.stats();
  EXPECT_EQ((std::vector{stats.hits, stats.misses, stats.puts, stats.evicted, stats.expired}),
            (std::vector<std::uint64_t>{3, 1, 5, 2, 3}));
  EXPECT_EQ(stats.hit_rate(), 0.75);
}

TEST_P(Calls, PutIfAbsentKeepsTheFirstValue) {
  Numbers cache(with({.max_entries = 10}));
  EXPECT_TRUE(cache.put_if_absent(1, 10));
  EXPECT_FALSE(cache.put_if_absent(1, 11));
  EXPECT_FALSE(cache.put_if_absent(1, 12, {.ttl = 0s}));
  EXPECT_EQ(value_of(cache.get(1)), 10);
}

TEST_P(Calls, ComputeInsertsUpdatesAndErases) {
  Numbers cache(with({.max_entries = 10}));
  EXPECT_EQ(value_of(cache.compute(1, increment)), 1);
  EXPECT_EQ(value_of(cache.compute(1, increment)), 2);
  EXPECT_FALSE(cache.compute(1, [](const int*) { return std::optional<int>(); }));
  EXPECT_EQ(cache.size(), 0U);
}

TEST_P(Calls, ComputeCanKeepTheDeadline) {
  Numbers cache(with({.max_entries = 10}));
  const PutOptions window{.ttl = 60s, .keep_ttl = true};
  cache.compute(1, increment, window);
  advance_to(59s);
  EXPECT_EQ(value_of(cache.compute(1, increment, window)), 2);
  EXPECT_EQ(cache.remaining_ttl(1), 1s);
  advance_to(60s);
  EXPECT_EQ(value_of(cache.compute(1, increment, window)), 1);
  EXPECT_EQ(cache.remaining_ttl(1), 60s);
}

TEST_P(Calls, ComputeRetriesAfterAWriteAndNeverHangsOnItsOwn) {
  Numbers cache(with({.max_entries = 10}));
  int writes_left = 1;
  const auto interrupted = [&](const int* count) {
    if (writes_left-- > 0) cache.put(1, 100);
    return increment(count);
  };
  EXPECT_EQ(value_of(cache.compute(1, interrupted)), 101);
  writes_left = 1'000'000;
  EXPECT_THROW(cache.compute(1, interrupted), std::logic_error);
}

TEST_P(Calls, TakeReturnsAValueOnce) {
  Numbers cache(with({.max_entries = 10, .on_removal = record()}));
  cache.put(1, 10);
  EXPECT_EQ(value_of(cache.take(1)), 10);
  EXPECT_FALSE(cache.take(1));
  EXPECT_EQ(events(), "1=10 erased");
}

TEST_P(Calls, GetManyAnswersInOrder) {
  Numbers cache(with({.max_entries = 100}));
  fill(cache, 30);
  std::vector<int> keys;
  for (int key = 39; key >= 0; --key) keys.push_back(key);
  const std::vector<Handle<int>> handles = cache.get_many(keys);
  ASSERT_EQ(handles.size(), keys.size());
  for (std::size_t at = 0; at < keys.size(); ++at)
    EXPECT_EQ(value_of(handles[at]), at < 10 ? kMiss : keys[at]);
  EXPECT_EQ(cache.stats().misses, 10U);
}

TEST_P(Calls, EraseIfCountsWhatItErases) {
  Numbers cache(with({.max_entries = 1000}));
  fill(cache, 1000);
  EXPECT_EQ(cache.erase_if([](int key, int /*value*/) { return key % 4 == 0; }), 250U);
  for (int key = 0; key < 1000; ++key) ASSERT_EQ(cache.contains(key), key % 4 != 0);
}

TEST_P(Calls, ForEachSeesEachEntryOnceWhileItsFunctionResizesTheTable) {
  constexpr int kStaying = 200;
  constexpr int kPassing = 3000;
  Numbers cache(with({.max_entries = unbounded}));
  for (const bool grows : {true, false}) {
    fill(cache, kStaying);
    std::vector<int> visits(kStaying);
    int next = kStaying;
    cache.for_each([&](int key, int /*value*/) {
      if (key < kStaying) ++visits[static_cast<std::size_t>(key)];
      for (int step = 0; step < 100 && next < kPassing; ++step)
        grows ? cache.put(next++, 0) : cache.erase(next++);
    });
    EXPECT_EQ(visits, std::vector<int>(kStaying, 1));
  }
}

TEST_P(Calls, ForEachSkipsWhatItsFunctionErasedOrLetExpire) {
  Numbers cache(with({.max_entries = 100, .ttl = 10s}));
  for (const std::function<void()>& end_all :
       {std::function<void()>([&] { cache.clear(); }), std::function<void()>([&] { clock->advance(10s); })}) {
    fill(cache, 50);
    int visits = 0;
    cache.for_each([&](int /*key*/, int /*value*/) {
      ++visits;
      end_all();
    });
    EXPECT_EQ(visits, 1);
  }
}

TEST_P(Calls, ACacheMoves) {
  Cache<int, int> first(with({.max_entries = 10}));
  first.put(1, 10);
  Cache<int, int> second(std::move(first));
  first = Cache<int, int>(with({.max_entries = 10}));
  first.put(1, 11);
  std::swap(first, second);
  EXPECT_EQ(value_of(first.get(1)), 10);
  EXPECT_EQ(value_of(second.get(1)), 11);
}

TEST_P(Calls, AWriteVoidsItsKeysLoad) {
  Numbers cache(with({.max_entries = 10}));
  const std::vector<std::function<void()>> writes{
      [&] { cache.erase(1); }, [&] { cache.take(1); }, [&] { cache.put(1, 0, {.ttl = 0s}); },
      [&] { cache.clear(); }, [&] { cache.erase_if([](int, int) { return false; }); }};
  for (const auto& write : writes) {
    const auto overtaken = [&](int /*key*/) {
      write();
      return 10;
    };
    EXPECT_EQ(value_of(cache.get_or_load(1, overtaken)), 10);
    EXPECT_FALSE(cache.contains(1));
  }
}

}  // namespace
}  // namespace mayfly::test
