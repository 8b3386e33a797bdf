#include <cmath>
#include <random>

#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

using testing::HasSubstr;

struct Outcome {
  double misses = 0;
  double held = 0;
};

// Five requests a second for two hours, measured over the second. `next_key` takes the request's number.
template <class NextKey>
Outcome serve(IntCache::Options options, NextKey next_key) {
  Rig rig(std::move(options));
  Outcome outcome;
  for (int request = 0; request < 36'000; ++request) {
    if (request == 18'000) outcome = {};
    outcome.misses += rig.request(next_key(request)) ? 0 : 1;
    if (request % 5 == 4) rig.advance(1s);
    outcome.held += static_cast<double>(rig.cache.size());
  }
  return outcome;
}

auto skewed_keys() {
  return [random = std::mt19937(1)](int /*request*/) mutable {
    return static_cast<int>(std::pow(1e5, static_cast<double>(random()) / std::mt19937::max()));
  };
}

// A new key each second. It is read once more after `gap` seconds, or if that is zero,
// never.
void feed(Rig& rig, int first_key, int gap, int seconds = 600) {
  for (int second = 0; second < seconds; ++second, rig.advance(1s)) {
    rig.request(first_key + second);
    if (gap > 0 && second >= gap) rig.request(first_key + second - gap);
  }
}

TEST(Learned, HoldsAnUnknownKeyForMostOfAHitsWorth) {
  Rig rig({.ttl_policy = ttl::Learned{}});
  EXPECT_GT(rig.lifetime_of_write(1), 30s);
  EXPECT_LE(rig.left(1), 60s);
}

TEST(Learned, KeepsASteadilyReadKeyUntilItsMaximumAge) {
  Rig rig({.ttl = 900s, .ttl_policy = ttl::Learned{}});
  rig.cache.put(1, 0);
  for (int second = 0; second < 900; second += 30, rig.advance(30s)) ASSERT_TRUE(rig.cache.get(1)) << second;
  EXPECT_FALSE(rig.cache.get(1));
}

TEST(Learned, DropsKeysThatNeverReturnAtTheMinimum) {
  for (const std::optional<Duration> minimum : {std::optional<Duration>(), std::optional<Duration>(5s)}) {
    Rig rig({.ttl_policy = ttl::Learned{.hit_worth = 64s, .min_lifetime = minimum}});
    feed(rig, 0, 0);
    rig.advance(499ms);
    EXPECT_GE(rig.lifetime_of_write(-1), minimum.value_or(1s).chrono());
    EXPECT_LE(rig.left(-1), minimum.value_or(1s).chrono() + 500ms);
  }
}

TEST(Learned, WaitsForAReturnOnlyIfItIsWorthTheWait) {
  Rig soon({.ttl_policy = ttl::Learned{}});
  feed(soon, 0, 20);
  EXPECT_GT(soon.lifetime_of_write(-1), 20s);
  EXPECT_LT(soon.left(-1), 60s);

  Rig late({.ttl_policy = ttl::Learned{}});
  feed(late, 0, 100);
  EXPECT_LT(late.lifetime_of_write(-1), 2s);
}

TEST(Learned, NoticesWhenDroppedKeysStartToReturn) {
  Rig rig({.ttl_policy = ttl::Learned{.hit_worth = 20s}});
  feed(rig, 0, 0, 3000);
  ASSERT_LT(rig.lifetime_of_write(-1), 1s);
  feed(rig, 10'000, 5, 900);
  EXPECT_GT(rig.lifetime_of_write(-2), 5s);
}

TEST(Learned, RewritesAreNotDemand) {
  Rig rig({.ttl_policy = ttl::Learned{}});
  for (int second = 0; second < 600; ++second, rig.advance(1s)) {
    for (int key = second % 10; key < 100; key += 10) rig.cache.put(key, second);
  }
  EXPECT_LT(rig.lifetime_of_write(0), 2s);
}

TEST(Learned, UseSurvivesExpiry) {
  Rig rig({.ttl = 30s, .ttl_policy = ttl::Learned{}});
  for (int second = 0; second < 600; ++second, rig.advance(1s)) {
    rig.request(1000 + second);
    rig.request(second % 10);
  }
  rig.advance(30s);
  ASSERT_EQ(rig.cache.size(), 0);
  EXPECT_GE(rig.lifetime_of_write(0), 10s);
  EXPECT_LT(rig.lifetime_of_write(-1), 2s);
}

TEST(Learned, BySizeHoldsOnlySmallEntriesForALateReturn) {
  Rig rig({.max_bytes = 1'000'000'000,
           .ttl_policy = ttl::Learned{.by_size = true},
           .weigher = [](int key, int) -> std::size_t { return key % 2 == 0 ? 10 : 1000; }});
  feed(rig, 0, 50);
  EXPECT_GT(rig.lifetime_of_write(-2), 50s);
  EXPECT_LT(rig.lifetime_of_write(-1), 2s);
}

TEST(Learned, MatchesAnIdleTtlsHitsOnLessMemory) {
  const Outcome idle = serve({.idle_ttl = 2min}, skewed_keys());
  const Outcome learned = serve({.ttl_policy = ttl::Learned{.match_idle_ttl = 2min}}, skewed_keys());
  EXPECT_NEAR(learned.misses / idle.misses, 1, 0.03);
  EXPECT_LT(learned.held, 0.5 * idle.held);
}

TEST(Learned, MatchingDoesNoHarmWhereThereIsNothingToLearn) {
  const auto uniform = [random = std::mt19937(1)](int) mutable { return static_cast<int>(random() % 500); };
  const Outcome idle = serve({.idle_ttl = 2min}, uniform);
  const Outcome learned = serve({.ttl_policy = ttl::Learned{.match_idle_ttl = 2min}}, uniform);
  EXPECT_LT(learned.misses, 1.05 * idle.misses);
  EXPECT_LT(learned.held, 1.1 * idle.held);
}

TEST(Learned, ListsWhatEachClassGets) {
  Rig rig({.ttl_policy = ttl::Learned{}});
  feed(rig, 0, 20);
  const nanoseconds given = rig.lifetime_of_write(-1);
  const auto rows = rig.cache.ttl_lifetimes();
  ASSERT_EQ(rows.size(), 10);
  EXPECT_EQ(rows.front().label, "used once lately");
  EXPECT_EQ(rows.back().label, "used 32+ times lately");
  EXPECT_LT(std::chrono::abs(rows.front().lifetime.chrono() - given), 500ms);
}

TEST(Learned, CachesFromTheSameOptionsLearnApart) {
  const IntCache::Options options{.ttl_policy = ttl::Learned{}};
  Rig taught(options);
  Rig fresh(options);
  feed(taught, 0, 0);
  EXPECT_GT(fresh.lifetime_of_write(-1), 10 * taught.lifetime_of_write(-1));
}

TEST(Learned, RefusesBadSettings) {
  EXPECT_THAT(refusal(ttl::Learned{.hit_worth = 1s, .match_idle_ttl = 1s}), HasSubstr("not both"));
  EXPECT_THAT(refusal(ttl::Learned{.hit_worth = 0s}), HasSubstr("hit_worth"));
  EXPECT_THAT(refusal(ttl::Learned{.match_idle_ttl = -1s}), HasSubstr("match_idle_ttl"));
  EXPECT_THAT(refusal(ttl::Learned{.min_lifetime = 0s}), HasSubstr("min_lifetime"));
}

}  // namespace
}  // namespace mayfly::ttl_test
