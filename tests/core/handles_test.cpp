// Promise 6: a handle is always safe.

#include "support/fixture.h"

namespace mayfly::test {
namespace {

MAYFLY_CACHE_SUITE(Handles);

static_assert(!std::is_copy_constructible_v<Handle<int>> &&
              std::is_nothrow_move_constructible_v<Handle<int>>);
static_assert(std::is_same_v<decltype(*std::declval<const Numbers&>().get(1)), const int&>);

std::string text_of(int number) { return std::string(50, '.') + std::to_string(number); }

TEST_P(Handles, PointAtTheStoredValue) {
  Texts cache(with<Texts>({.max_entries = 10}));
  cache.put("k", "value");
  Texts::Handle handle = cache.get("k");
  const Texts::Handle shared = handle.share();
  EXPECT_EQ(handle.get(), cache.peek("k").get());
  handle.reset();
  EXPECT_FALSE(handle);
  EXPECT_EQ(handle.get(), nullptr);
  EXPECT_EQ(shared->size(), 5U);
}

// A thread has eight hazard slots for handles, and counts references after that.
TEST_P(Handles, AnyNumberSurviveOverwriteEvictionAndTheCache) {
  for (const bool cleans_up : {false, true}) {
    std::vector<Texts::Handle> handles;
    {
      Texts cache(with<Texts>({.max_entries = 50}));
      for (int number = 0; number < 40; ++number) {
        cache.put(std::to_string(number % 20), text_of(number));
        handles.push_back(cache.get(std::to_string(number % 20)));
      }
      for (int number = 40; number < 1000; ++number) cache.put(std::to_string(number), text_of(number));
      if (cleans_up) cache.cleanup();
    }
    for (int number = 0; const Texts::Handle& handle : handles) EXPECT_EQ(*handle, text_of(number++));
  }
}

TEST_P(Handles, EachKeepsOnlyItsOwnValue) {
  const Census census;
  std::vector<Objects::Handle> handles;
  {
    Objects cache(with<Objects>({.max_entries = 10}));
    for (int key = 0; key < 1000; ++key) {
      cache.put(key, census.make());
      if (key % 50 == 0) handles.push_back(cache.get(key));
    }
    EXPECT_LT(census.alive(), 100U);
    cache.clear();
    EXPECT_EQ(census.alive(), handles.size());
    cache.put(0, census.make());
  }
  for (; !handles.empty(); handles.pop_back()) ASSERT_EQ(census.alive(), handles.size());
  EXPECT_EQ(census.alive(), 0U);
}

TEST_P(Handles, OutliveTheirThreadAndEndOnAnother) {
  const Census census;
  Objects cache(with<Objects>({.max_entries = 100}));
  std::vector<Objects::Handle> handles;
  for (int key = 0; key < 20; ++key) {
    on_another_thread([&] {
      cache.put(key, census.make());
      handles.push_back(cache.get(key));
    });
  }
  cache.clear();
  EXPECT_EQ(census.alive(), 20U);
  on_another_thread([&] { handles.clear(); });
  EXPECT_EQ(census.alive(), 0U);
}

TEST_P(Handles, OfTwoCachesDoNotHoldEachOthersValues) {
  const Census census;
  Objects first(with<Objects>({.max_entries = 10}));
  Objects second(with<Objects>({.max_entries = 10}));
  first.put(1, census.make());
  second.put(1, census.make());
  const Objects::Handle held = first.get(1);
  second.clear();
  first.clear();
  EXPECT_EQ(census.alive(), 1U);
}

TEST_P(Handles, CanBePutBackOverTheirOwnEntry) {
  Texts cache(with<Texts>({.max_entries = 1}));
  cache.put("k", text_of(1));
  for (int round = 0; round < 200; ++round) cache.put("k", *cache.get("k"));
  EXPECT_EQ(*cache.get("k"), text_of(1));
}

TEST_P(Handles, CleanupLeavesOnlyTheValuesInTheCache) {
  const Census census;
  Objects cache(with<Objects>({.max_entries = 50}));
  in_parallel(3, [&](int thread) {
    for (int key = 0; key < 200; ++key) cache.put(key % 70, census.make(), {.ttl = 1s * (1 + thread)});
  });
  for (int second = 0; second <= 3; ++second, clock->advance(1s)) {
    cache.cleanup();
    EXPECT_EQ(census.alive(), cache.size());
  }
  EXPECT_EQ(census.alive(), 0U);
}

}  // namespace
}  // namespace mayfly::test
