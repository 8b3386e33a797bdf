// How long a loader's value, "not found" or exception is kept.
#include "load/support.h"

namespace mayfly::test {
namespace {

using LoadedTtl = Loading;
using Remembered = Loading;

TEST_F(LoadedTtl, ALoadedValueExpiresOnTime) {
  Names& cache = open({.ttl = 60s});
  load(cache, 1, gives("v1"));
  load(cache, 2, gives({"v1", 10s}));
  advance(10s - 1ns);
  EXPECT_EQ(load(cache, 2, must_not_run), "v1");
  advance(1ns);
  EXPECT_EQ(load(cache, 2, gives("v2")), "v2");
  EXPECT_EQ(cache.remaining_ttl(1), 50s);
}

TEST_F(LoadedTtl, IsCappedByTheCaches) {
  Names& cache = open({.ttl = 60s});
  load(cache, 1, gives({"v1", 1h}));
  load(cache, 2, gives({"v1", std::chrono::hours::max()}));
  EXPECT_EQ(cache.remaining_ttl(1), 60s);
  EXPECT_EQ(cache.remaining_ttl(2), 60s);
}

TEST_F(LoadedTtl, MayBeForever) {
  Names& cache = open();
  load(cache, 1, gives({"v1", std::chrono::hours::max()}));
  EXPECT_EQ(cache.remaining_ttl(1), std::chrono::nanoseconds::max());
}

TEST_F(LoadedTtl, CountsFromTheStartOfTheLoad) {
  Names& cache = open({.weigher = [&](int, const std::string&) {
    advance(1s);
    return 1U;
  }});
  HeldLoad held(cache, 1);
  advance(3s);
  held.finish(gives({"v1", 10s}));
  EXPECT_EQ(cache.remaining_ttl(1), 6s);
}

TEST_F(LoadedTtl, ThatIsOverStillGivesTheValueToItsCallers) {
  Names& cache = open();
  for (const Duration ttl :
       {Duration(0s), Duration(-1s), Duration(std::chrono::hours::min()), Duration(3s)}) {
    HeldLoad first(cache, 1);
    Outcome follower = follow(cache, 1);
    advance(3s);
    EXPECT_EQ(first.finish(gives({"v1", ttl})), "v1");
    EXPECT_EQ(follower.get(), "v1");
    EXPECT_EQ(cache.size(), 0U);
  }
}

TEST_F(LoadedTtl, LeavesTheIdleTimeInForce) {
  Names& cache = open({.idle_ttl = 10s});
  load(cache, 1, gives({"v1", 25s}));
  for (int round = 0; round < 2; ++round) {
    advance(9s);
    EXPECT_EQ(load(cache, 1, must_not_run), "v1");
  }
  EXPECT_EQ(cache.remaining_ttl(1), 7s);
}

TEST_F(LoadedTtl, ALoadersSizeReplacesTheWeighers) {
  Names& cache = open({.max_bytes = 100, .ttl = 60s, .weigher = [](int, const std::string&) { return 1U; }});
  load(cache, 1, gives({"v1", std::nullopt, 70}));
  EXPECT_EQ(cache.bytes(), 70U);
  EXPECT_EQ(cache.remaining_ttl(1), 60s);
}

TEST_F(Remembered, NothingIsByDefault) {
  Names& cache = open();
  EXPECT_EQ(load(cache, 1, gives({})), "none");
  EXPECT_EQ(load(cache, 1, origin_is_down), "error: down");
  EXPECT_EQ(load(cache, 1, gives("v1")), "v1");
}

TEST_F(Remembered, EachAnswerLastsForItsOwnTime) {
  struct Case {
    Names::Options options;
    Loader loader;
    const char* answer;
  };
  const std::vector<Case> cases = {
      {{.not_found_ttl = 5s}, gives({}), "none"},
      {{}, gives({std::nullopt, 5s}), "none"},
      {{.not_found_ttl = 1s}, gives({std::nullopt, 5s}), "none"},
      {{.ttl = 5s, .not_found_ttl = 1h}, gives({}), "none"},
      {{.idle_ttl = 1h, .stale_while_revalidate = 1h, .not_found_ttl = 5s}, gives({}), "none"},
      {{.error_ttl = 5s}, origin_is_down, "error: down"},
      {{.ttl = 5s, .eviction = Eviction::lru, .error_ttl = 1h}, origin_is_down, "error: down"},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(&each - cases.data());
    Names& cache = open(each.options);
    EXPECT_EQ(load(cache, 1, each.loader), each.answer);
    advance(5s - 1ns);
    EXPECT_EQ(load(cache, 1, must_not_run), each.answer);
    EXPECT_EQ(cache.stats().hits, 1U);
    advance(1ns);
    EXPECT_EQ(load(cache, 1, gives("v1")), "v1");
  }
}

TEST_F(Remembered, ALoaderMayRefuseToHaveNotFoundKept) {
  Names& cache = open({.not_found_ttl = 1h});
  load(cache, 1, gives({std::nullopt, 0s}));
  EXPECT_EQ(load(cache, 1, gives("v1")), "v1");
}

TEST_F(Remembered, OtherCallsSeeNoEntry) {
  int removals = 0;
  Names& cache = open({.on_removal = [&](int, const std::string&, RemovalCause) { ++removals; },
                       .not_found_ttl = 1h,
                       .error_ttl = 1h});
  load(cache, 1, gives({}));
  load(cache, 2, origin_is_down);
  cache.for_each([](int key, const std::string&) { ADD_FAILURE() << key; });
  EXPECT_EQ(get(cache, 1), "none");
  EXPECT_FALSE(cache.contains(2));
  EXPECT_FALSE(cache.remaining_ttl(1));
  EXPECT_FALSE(cache.set_ttl(1, 1h));
  EXPECT_FALSE(cache.erase(1));
  EXPECT_TRUE(cache.put_if_absent(2, "v1"));
  cache.cleanup();
  EXPECT_EQ(removals, 0);
}

TEST_F(Remembered, AnyWriteEndsIt) {
  for (const Overtaking& overtaking : kOvertakings) {
    for (const Loader& first : {gives({}), Loader(origin_is_down)}) {
      SCOPED_TRACE(overtaking.name);
      Names& cache = open({.not_found_ttl = 1h, .error_ttl = 1h});
      load(cache, 1, first);
      overtaking.write(cache);
      EXPECT_EQ(load(cache, 1, gives("written")), "written");
    }
  }
}

TEST_F(Remembered, CountsAgainstTheLimits) {
  Names& cache = open({.max_entries = 50, .max_bytes = 2000, .not_found_ttl = 5s, .error_ttl = 5s});
  for (int key = 0; key < 300; ++key) load(cache, key, key % 2 == 0 ? gives({}) : origin_is_down);
  EXPECT_GT(cache.size(), 0U);
  EXPECT_LE(cache.size(), 50U);
  EXPECT_LE(cache.bytes(), 2000U);
  advance(5s);
  cache.cleanup();
  EXPECT_EQ(cache.size(), 0U);
  EXPECT_EQ(cache.bytes(), 0U);
}

TEST_F(Remembered, AnExceptionThatIsNotKeptIsDestroyed) {
  const auto owner = std::make_shared<int>();
  Names& cache = open();
  const Loader throws_owner = [&](int /*key*/) -> Name { throw std::shared_ptr(owner); };
  EXPECT_THROW(cache.get_or_load(1, throws_owner), std::shared_ptr<int>);
  EXPECT_EQ(owner.use_count(), 1);
}

TEST_F(Remembered, CountsAsUsedWhenALoadingCallGetsIt) {
  for (const Loader& first : {gives({}), Loader(origin_is_down)}) {
    Names& cache = open({.max_entries = 2, .eviction = Eviction::lru, .not_found_ttl = 1h, .error_ttl = 1h});
    load(cache, 1, first);
    cache.put(2, "least recent");
    load(cache, 1, must_not_run);
    cache.put(3, "new");
    EXPECT_FALSE(cache.contains(2));
    load(cache, 1, must_not_run);
  }
}

}  // namespace
}  // namespace mayfly::test
