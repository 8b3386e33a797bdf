// Expired values, for the loading calls of a cache that consents.
#include "load/support.h"

namespace mayfly::test {
namespace {

// Key 1 holds v1, which has just expired.
class Stale : public Loading {
 protected:
  Names& expired_in(Names& cache) {
    cache.put(1, "v1", {.ttl = 10s});
    advance(10s);
    cache.cleanup();
    return cache;
  }
};

TEST_F(Stale, NeverWithoutConsent) {
  EXPECT_EQ(load(expired_in(open({.refresh_ahead = 0.5})), 1, origin_is_down), "error: down");
}

TEST_F(Stale, NeverForOtherCalls) {
  Names& cache = expired_in(open({.stale_while_revalidate = 1h, .stale_if_error = 1h}));
  EXPECT_EQ(get(cache, 1), "none");
  EXPECT_FALSE(cache.peek(1));
  EXPECT_FALSE(cache.get_many({1})[0]);
  EXPECT_FALSE(cache.remaining_ttl(1));
  EXPECT_FALSE(cache.set_ttl(1, 1h));
  cache.for_each([](int key, const std::string&) { ADD_FAILURE() << key; });
  EXPECT_FALSE(cache.take(1));
}

TEST_F(Stale, IsServedWhileTheBackgroundRevalidates) {
  Names& cache = expired_in(open_with_loader({.stale_while_revalidate = 5s}));
  EXPECT_EQ(load(cache, 1), "stale v1");
  EXPECT_EQ(text_of(cache.get_or_load(1).share()), "stale v1");
  ASSERT_EQ(tasks.size(), 1U);
  origin = gives("v2");
  run_task();
  EXPECT_EQ(load(cache, 1), "v2");
  const Stats stats = cache.stats();
  EXPECT_EQ(stats.stale_hits, 2U);
  EXPECT_EQ(stats.hits, 3U);
  EXPECT_EQ(stats.refreshes, 1U);
}

TEST_F(Stale, IsServedWhileOneCallerRevalidates) {
  Names& cache = expired_in(open({.stale_while_revalidate = 5s}));
  EXPECT_EQ(load(cache, 1, origin_is_down), "stale v1");
  advance(1s);
  HeldLoad refresher(cache, 1);
  EXPECT_EQ(load(cache, 1, must_not_run), "stale v1");
  EXPECT_EQ(refresher.finish(gives("v2")), "v2");
  EXPECT_EQ(cache.stats().stale_hits, 2U);
}

TEST_F(Stale, FailedRevalidationsBackOff) {
  Names& cache = expired_in(open_with_loader({.stale_while_revalidate = 5s}));
  origin = origin_is_down;
  load(cache, 1);
  run_task();
  EXPECT_EQ(load(cache, 1), "stale v1");
  EXPECT_TRUE(tasks.empty());
  advance(100ms);
  load(cache, 1);
  EXPECT_EQ(tasks.size(), 1U);
}

TEST_F(Stale, BothWindowsEndOnTime) {
  Names& cache = expired_in(open_with_loader({.stale_while_revalidate = 5s, .stale_if_error = 20s}));
  advance(5s - 1ns);
  EXPECT_EQ(load(cache, 1, must_not_run), "stale v1");
  advance(1ns);
  EXPECT_EQ(load(cache, 1, origin_is_down), "stale v1");
  advance(15s - 1ns);
  EXPECT_EQ(load(cache, 1, origin_is_down), "stale v1");
  EXPECT_EQ(cache.stats().load_failures, 2U);
  advance(1ns);
  EXPECT_EQ(load(cache, 1, origin_is_down), "error: down");
  cache.cleanup();
  EXPECT_EQ(cache.size(), 0U);
}

TEST_F(Stale, StandsInForAnErrorForEveryCaller) {
  Names& cache = expired_in(open({.stale_if_error = 20s}));
  HeldLoad first(cache, 1);
  Outcome follower = follow(cache, 1);
  const AsyncCall async(cache, 1);
  EXPECT_EQ(load(cache, 1, must_not_run, {.timeout = 0s}), "stale v1");
  EXPECT_EQ(first.finish(origin_is_down), "stale v1");
  EXPECT_EQ(follower.get(), "stale v1");
  EXPECT_EQ(async.outcome, "stale v1");
  EXPECT_EQ(cache.stats().stale_hits, 4U);
  EXPECT_EQ(load(cache, 1, gives("v2")), "v2");
}

TEST_F(Stale, IsJudgedWhenTheLoadFails) {
  Names& cache = expired_in(open({.stale_if_error = 20s}));
  HeldLoad first(cache, 1);
  Outcome follower = follow(cache, 1);
  advance(20s);
  EXPECT_EQ(first.finish(origin_is_down), "error: down");
  EXPECT_EQ(follower.get(), "error: down");
}

TEST_F(Stale, ErrorTtlSparesTheOriginAndKeepsTheValue) {
  Names& cache = expired_in(open({.stale_if_error = 20s, .error_ttl = 5s}));
  EXPECT_EQ(load(cache, 1, origin_is_down), "stale v1");
  advance(4s);
  EXPECT_EQ(load(cache, 1, must_not_run), "stale v1");
  advance(1s);
  EXPECT_EQ(load(cache, 1, gives("v2")), "v2");
}

TEST_F(Stale, EndsWithANewerAnswerEvenIfThatIsNotKept) {
  for (const Name& answer : {Name(), Name("v2", 0s)}) {
    Names& cache = expired_in(open({.stale_if_error = 20s}));
    load(cache, 1, gives(answer));
    EXPECT_EQ(load(cache, 1, origin_is_down), "error: down");
  }
}

TEST_F(Stale, NeverOutlivesAWrite) {
  for (const Overtaking& overtaking : kOvertakings) {
    SCOPED_TRACE(overtaking.name);
    Names& cache = expired_in(open({.stale_while_revalidate = 1h, .stale_if_error = 1h}));
    overtaking.write(cache);
    EXPECT_EQ(load(cache, 1, origin_is_down), cache.contains(1) ? "written" : "error: down");
  }
}

TEST_F(Stale, IsWithdrawnFromWaitingCallersByAWrite) {
  for (const Overtaking& overtaking : kOvertakings) {
    SCOPED_TRACE(overtaking.name);
    Names& cache = expired_in(open({.stale_if_error = 1h}));
    HeldLoad first(cache, 1);
    Outcome follower = follow(cache, 1);
    const AsyncCall async(cache, 1);
    overtaking.write(cache);
    EXPECT_EQ(first.finish(origin_is_down), "error: down");
    EXPECT_EQ(follower.get(), "error: down");
    EXPECT_EQ(async.outcome, "error: down");
  }
}

TEST_F(Stale, EraseIfDropsItWithoutShowingItToThePredicate) {
  Names& cache = expired_in(open({.stale_if_error = 1h}));
  EXPECT_EQ(cache.erase_if([](int, const std::string&) { return false; }), 0U);
  EXPECT_EQ(load(cache, 1, origin_is_down), "error: down");
}

TEST_F(Stale, GivesOneRemovalEventWhenItIsReplaced) {
  std::vector<RemovalCause> causes;
  Names& cache = expired_in(
      open({.on_removal = [&](int, const std::string&, RemovalCause cause) { causes.push_back(cause); },
            .stale_if_error = 1h}));
  load(cache, 1, gives("v2"));
  cache.cleanup();
  EXPECT_EQ(causes, std::vector{RemovalCause::expired});
}

TEST_F(Stale, CountsAsUsedWhenItIsServed) {
  Names& cache = expired_in(open({.max_entries = 2, .eviction = Eviction::lru, .stale_if_error = 1h}));
  cache.put(2, "least recent");
  load(cache, 1, origin_is_down);
  cache.put(3, "new");
  EXPECT_EQ(load(cache, 1, origin_is_down), "stale v1");
}

}  // namespace
}  // namespace mayfly::test
