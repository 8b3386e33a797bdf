// Callers of one key share one load.
#include <atomic>

#include "load/support.h"

namespace mayfly::test {
namespace {

using Sharing = Loading;

TEST_F(Sharing, AMissLoadsAndAHitDoesNot) {
  Names& cache = open();
  EXPECT_EQ(load(cache, 7, [](int key) { return std::to_string(key); }), "7");
  EXPECT_EQ(load(cache, 7, must_not_run), "7");
  EXPECT_EQ(get(cache, 7), "7");
}

TEST_F(Sharing, SixtyFourThreadsOnOneColdKeyMakeOneLoad) {
  Names& cache = open();
  std::atomic<int> calls = 0;
  const Loader slow = [&](int /*key*/) {
    ++calls;
    await([&] { return cache.stats().misses == 64; });
    return "v1";
  };
  std::vector<Outcome> callers(64);
  for (Outcome& caller : callers) caller = in_thread([&] { return load(cache, 1, slow); });
  for (Outcome& caller : callers) EXPECT_EQ(caller.get(), "v1");
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(cache.stats().loads, 1U);
}

TEST_F(Sharing, EightCallersGetOneErrorAndTheNextLoadsAgain) {
  Names& cache = open();
  HeldLoad first(cache, 1);
  std::vector<Outcome> followers(7);
  for (Outcome& follower : followers) follower = follow(cache, 1);
  EXPECT_EQ(first.finish(origin_is_down), "error: down");
  for (Outcome& follower : followers) EXPECT_EQ(follower.get(), "error: down");
  EXPECT_EQ(cache.stats().load_failures, 1U);
  EXPECT_EQ(cache.size(), 0U);
  EXPECT_EQ(load(cache, 1, gives("v1")), "v1");
}

TEST_F(Sharing, AnyThrownTypeReachesTheCaller) {
  const Loader throws_int = [](int key) -> Name { throw int{key}; };
  EXPECT_THROW(open().get_or_load(1, throws_int), int);
}

TEST_F(Sharing, ALoadHoldsUpNoOtherCall) {
  Names& cache = open({.max_entries = 10});
  HeldLoad held(cache, 0);
  for (int key = 1; key < 300; ++key) ASSERT_EQ(load(cache, key, gives("other")), "other");
  EXPECT_EQ(get(cache, 0), "none");
  cache.set_max_entries(5);
  cache.cleanup();
  EXPECT_EQ(held.finish(gives("v1")), "v1");
  EXPECT_EQ(get(cache, 0), "v1");
}

TEST_F(Sharing, AWaiterTimesOutAndTheLoadGoesOn) {
  Names& cache = open({.error_ttl = 1h});
  HeldLoad held(cache, 1);
  const auto before = std::chrono::steady_clock::now();
  EXPECT_EQ(load(cache, 1, must_not_run, {.timeout = 5ms}), kTimeout);
  EXPECT_GE(std::chrono::steady_clock::now() - before, 5ms);
  EXPECT_EQ(load(cache, 1, must_not_run, {.timeout = 0s}), kTimeout);
  EXPECT_EQ(load(cache, 1, must_not_run, {.timeout = -1s}), kTimeout);
  Outcome patient = until_missed(
      cache, [&] { return load(cache, 1, must_not_run, {.timeout = std::chrono::hours::max()}); });
  EXPECT_EQ(held.finish(gives("v1")), "v1");
  EXPECT_EQ(patient.get(), "v1");
}

TEST_F(Sharing, ATimeoutNeverInterruptsTheCallersOwnLoader) {
  EXPECT_EQ(load(open(), 1, gives("v1"), {.timeout = 0s}), "v1");
}

TEST_F(Sharing, AValueTooLargeToKeepReachesEveryCaller) {
  Names& cache = open({.max_bytes = 1000});
  cache.put(2, "small");
  const std::string large(5000, 'x');
  HeldLoad first(cache, 1);
  Outcome follower = follow(cache, 1);
  EXPECT_EQ(first.finish(gives(large)), large);
  EXPECT_EQ(follower.get(), large);
  EXPECT_EQ(get(cache, 1), "none");
  EXPECT_EQ(get(cache, 2), "small");
}

TEST_F(Sharing, ACacheOfSizeZeroStillLoads) {
  Names& cache = open({.max_entries = 0, .not_found_ttl = 1h});
  EXPECT_EQ(load(cache, 1, gives({})), "none");
  EXPECT_EQ(load(cache, 1, gives("v1")), "v1");
  EXPECT_EQ(cache.size(), 0U);
}

TEST_F(Sharing, AWeighersExceptionFailsTheLoad) {
  Names& cache = open({.weigher = [](int, const std::string& value) {
    if (value == "bad") throw std::runtime_error("no weight");
    return value.size();
  }});
  HeldLoad first(cache, 1);
  Outcome follower = follow(cache, 1);
  EXPECT_EQ(first.finish(gives("bad")), "error: no weight");
  EXPECT_EQ(follower.get(), "error: no weight");
  EXPECT_EQ(load(cache, 1, gives("good")), "good");
  EXPECT_EQ(cache.stats().loads, 2U);
}

TEST_F(Sharing, AListenerMayLoadTheKeyWhoseLoadCalledIt) {
  std::string seen;
  Names& cache = open({.max_entries = 1, .on_removal = [&](int, const std::string&, RemovalCause) {
                         seen = load(*owned, 2, must_not_run);
                       }});
  cache.put(1, "evicted");
  EXPECT_EQ(load(cache, 2, gives("v1")), "v1");
  EXPECT_EQ(seen, "v1");
}

TEST_F(Sharing, ACallWithNoLoaderAtAllIsAnError) {
  EXPECT_EQ(load(open(), 1), "error: mayfly: get_or_load needs a loader; pass one, or set Options::loader");
}

TEST_F(Sharing, TheCallsLoaderComesBeforeTheCaches) {
  Names& cache = open_with_loader({});
  EXPECT_EQ(load(cache, 1, gives("own")), "own");
  origin = gives("shared");
  EXPECT_EQ(load(cache, 2), "shared");
}

TEST_F(Sharing, StatisticsCountCallsAndLoadsApart) {
  Names& cache = open();
  HeldLoad first(cache, 1);
  Outcome follower = follow(cache, 1);
  advance(3s);
  first.finish(gives("v1"));
  follower.get();
  load(cache, 1, must_not_run);
  load(cache, 2, gives({}));
  load(cache, 3, [&](int key) {
    advance(2s);
    return origin_is_down(key);
  });

  const Stats stats = cache.stats();
  EXPECT_EQ(stats.hits, 1U);
  EXPECT_EQ(stats.misses, 4U);
  EXPECT_EQ(stats.puts, 1U);
  EXPECT_EQ(stats.loads, 3U);
  EXPECT_EQ(stats.load_failures, 1U);
  EXPECT_EQ(stats.load_time, 5s);
}

// Quick loads are timed by the coarse clock, which must still notice a slow one.
TEST(LoadTime, CountsASlowLoadAmongQuickOnesOnTheRealClock) {
  for (const Duration ttl : {Duration(1s), Duration(1h), Duration::never()}) {
    Names cache({.max_entries = 100, .ttl = ttl});
    for (int key = 1; key < 10; ++key) cache.get_or_load(key, [](int /*key*/) { return std::string(); });
    load(cache, 0, [](int /*key*/) {
      std::this_thread::sleep_for(40ms);
      return "slow";
    });
    EXPECT_GE(cache.stats().load_time, 20ms);
  }
}

}  // namespace
}  // namespace mayfly::test
