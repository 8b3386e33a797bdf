// Loaders that load.
#include "load/support.h"

namespace mayfly::test {
namespace {

using Cycle = Loading;

Loader needs(Names& cache, int key, Loader loader = must_not_run) {
  return [&cache, key, loader = std::move(loader)](int /*own*/) {
    return "via " + *cache.get_or_load(key, loader);
  };
}

TEST_F(Cycle, ALoaderMayLoadOtherKeysToAnyDepth) {
  Names& cache = open();
  Loader count_down = [&](int key) { return key == 0 ? "" : *cache.get_or_load(key - 1, count_down) + "x"; };
  EXPECT_EQ(load(cache, 100, count_down), std::string(100, 'x'));
  EXPECT_EQ(cache.size(), 101U);
}

TEST_F(Cycle, ALoaderThatNeedsItsOwnKeyFails) {
  Names& cache = open();
  EXPECT_EQ(load(cache, 1, needs(cache, 1)), kCycle);
  EXPECT_EQ(load(cache, 1, needs(cache, 2, needs(cache, 1))), kCycle);
  EXPECT_EQ(load(cache, 1, needs(cache, 2, gives("v2"))), "via v2");
}

TEST_F(Cycle, ALoaderMayCatchTheErrorAndGoOn) {
  Names& cache = open();
  EXPECT_EQ(load(cache, 1, [&](int key) { return load(cache, key, must_not_run, {.timeout = 1h}); }), kCycle);
  EXPECT_EQ(cache.stats().load_failures, 0U);
}

// Each load waits for the next before the last one closes the circle.
void expect_circle_fails(const std::vector<std::pair<Names*, int>>& circle) {
  std::deque<HeldLoad> loads;
  for (const auto& [cache, key] : circle) loads.emplace_back(*cache, key);
  for (std::size_t index = 0; index < circle.size(); ++index) {
    Names& cache = *circle[(index + 1) % circle.size()].first;
    const auto misses = cache.stats().misses;
    loads[index].release(needs(cache, circle[(index + 1) % circle.size()].second));
    await([&] { return cache.stats().misses > misses; });
  }
  for (HeldLoad& held : loads) EXPECT_EQ(held.outcome(), kCycle);
}

TEST_F(Cycle, ACircleOfThreadsFails) {
  Names& cache = open();
  expect_circle_fails({{&cache, 1}, {&cache, 2}});
  expect_circle_fails({{&cache, 1}, {&cache, 2}, {&cache, 3}, {&cache, 4}});
  EXPECT_EQ(load(cache, 1, gives("v1")), "v1");
}

TEST_F(Cycle, ACircleThroughTwoCachesFails) {
  Names& cache = open();
  Names other({.max_entries = 10});
  expect_circle_fails({{&cache, 1}, {&other, 1}});
  EXPECT_EQ(load(cache, 1, needs(other, 1, needs(cache, 1))), kCycle);
  EXPECT_EQ(load(cache, 1, needs(other, 1, gives("v1"))), "via v1");
}

TEST_F(Cycle, TwoLoadsThatNeedAThirdAreNoCircle) {
  Names& cache = open();
  HeldLoad third(cache, 3);
  Outcome second = until_missed(cache, [&] { return load(cache, 2, needs(cache, 3)); }, 2);
  Outcome first = until_missed(cache, [&] { return load(cache, 1, needs(cache, 2)); }, 2);
  third.finish(gives("v3"));
  EXPECT_EQ(second.get(), "via v3");
  EXPECT_EQ(first.get(), "via via v3");
}

TEST_F(Cycle, AWaitThatTimedOutIsNoPartOfACircle) {
  Names& cache = open();
  HeldLoad second(cache, 2);
  Outcome first = until_missed(cache, [&] {
    return load(cache, 1, [&](int /*key*/) {
      EXPECT_EQ(load(cache, 2, must_not_run, {.timeout = 0s}), kTimeout);
      second.release(needs(cache, 1));
      await([&] { return cache.stats().misses == 4; });
      return "v1";
    });
  });
  EXPECT_EQ(first.get(), "v1");
  EXPECT_EQ(second.outcome(), "via v1");
}

TEST_F(Cycle, CleanupInsideALoaderDoesNotWaitForAListenerThatWaitsForTheLoad) {
  Names& cache = open();
  std::string seen;
  Names other({.max_entries = 10, .on_removal = [&](int, const std::string&, RemovalCause) {
                 seen = load(cache, 1, must_not_run);
               }});
  other.put(1, "erased");
  HeldLoad held(cache, 1);
  const Outcome eraser = until_missed(cache, [&] { return other.erase(1) ? "erased" : "absent"; });
  held.finish([&](int /*key*/) {
    other.cleanup();
    return "v1";
  });
  eraser.wait();
  EXPECT_EQ(seen, "v1");
}

}  // namespace
}  // namespace mayfly::test
