#include <atomic>
#include <thread>
#include <vector>

#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

class EveryRule : public testing::TestWithParam<std::pair<std::string, IntCache::TtlPolicy>> {
 protected:
  static const IntCache::TtlPolicy& rule() { return GetParam().second; }
};

TEST_P(EveryRule, NoEntryOutlivesTheMaximumAge) {
  Rig rig({.ttl = 20s, .ttl_policy = rule()});
  for (int life = 0; life < 20; ++life) {
    ASSERT_TRUE(rig.cache.put(1, 0));
    for (int second = 0; second < 20; ++second, rig.clock->advance(1s)) {
      rig.read(1, 10);
      ASSERT_LE(rig.left(1), std::chrono::seconds(20 - second));
    }
    ASSERT_FALSE(rig.cache.get(1));
  }
}

TEST_P(EveryRule, ExplicitTtlIsKeptExactly) {
  Rig rig({.ttl = 1h, .ttl_policy = rule()});
  rig.cache.put(1, 0, {.ttl = 10s});
  rig.cache.put(2, 0, {.ttl = 100h});
  rig.cache.put(3, 0);
  rig.cache.set_ttl(3, 50h);
  rig.advance(9s);
  for (const int key : {1, 2, 3}) rig.read(key, 200);
  EXPECT_EQ(rig.left(1), 1s);
  EXPECT_EQ(rig.left(2), 100h - 9s);
  EXPECT_EQ(rig.left(3), 50h - 9s);
}

TEST_P(EveryRule, WorksAfterACentury) {
  Rig rig({.ttl = 1h, .ttl_policy = rule()});
  for (int visit = 0; visit < 2; ++visit, rig.advance(24h * 365 * 100)) {
    EXPECT_FALSE(rig.request(1));
    EXPECT_TRUE(rig.request(1));
  }
}

TEST_P(EveryRule, ThreadsSeeOnlyTheirKeysValues) {
  const auto clock = std::make_shared<ManualClock>();
  IntCache cache({.max_entries = 200, .ttl = 100s, .ttl_policy = rule(), .clock = clock});
  std::atomic<int> wrong = 0;
  const auto work = [&](int stride) {
    for (int step = 0; step < 3000; ++step) {
      const int key = step % 2 == 0 ? step % 4 : step * stride % 400;
      if (const auto value = cache.get(key); value && step % 9 != 0) {
        wrong += *value % 1000 != key ? 1 : 0;
      } else {
        cache.put(key, key + (1000 * (step / 500)));
      }
      if (step % 8 == 0) clock->advance(500ms);
      if (step % 500 == 0) wrong += cache.ttl_lifetimes().empty() ? 1 : 0;
    }
  };
  std::vector<std::thread> threads;
  for (const int stride : {3, 7, 11}) threads.emplace_back(work, stride);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(cache.stats().hits, 0);
  clock->advance(100s);
  cache.cleanup();
  EXPECT_EQ(cache.size(), 0);
}

const std::vector<EveryRule::ParamType> kEveryRule{
    {"Fixed", ttl::Fixed{std::chrono::hours::max()}},
    {"ByFrequency", ttl::ByFrequency{}},
    {"Sliding", ttl::Sliding{.base = 15s}},
    {"ByHitRate", ttl::ByHitRate{}},
    {"ByTimeOfDay", ttl::ByTimeOfDay{}},
    {"Learned", ttl::Learned{.hit_worth = 10s, .by_size = true}},
    {"LearnedToKeepForever", ttl::Learned{.hit_worth = std::chrono::hours::max()}},
    {"LearnedToKeepNothing", ttl::Learned{.hit_worth = 1ns}},
    {"LearnedWithNoEnd", ttl::Learned{.min_lifetime = std::chrono::hours::max()}},
    {"Matching", ttl::Learned{.match_idle_ttl = 10s}},
    {"MatchingForever", ttl::Learned{.match_idle_ttl = std::chrono::hours::max()}},
    {"ByChangeRate", ttl::ByChangeRate{}},
    {"Combined", ttl::scaled(ttl::shortest(ttl::Learned{}, ttl::ByChangeRate{}), ttl::ByHitRate{}, 30min)}};

INSTANTIATE_TEST_SUITE_P(, EveryRule, testing::ValuesIn(kEveryRule),
                         [](const auto& rule) { return rule.param.first; });

}  // namespace
}  // namespace mayfly::ttl_test
