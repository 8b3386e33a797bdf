// Promise 8: the shared thread.

#include "support/fixture.h"

namespace mayfly::test {
namespace {

TEST(Background, FreesExpiredValuesUnasked) {
  const Census census;
  Objects cache({.max_entries = 1000});
  cache.put(-1, nullptr, {.ttl = 1h});
  for (int key = 0; key < 500; ++key) cache.put(key, census.make(), {.ttl = 1ms});
  EXPECT_TRUE(eventually([&] { return census.alive() == 0; }));
  EXPECT_EQ(cache.size(), 1U);
}

TEST(Background, DestroysWhatAQuietThreadRemoved) {
  const Census census;
  Objects cache({.max_entries = 1000});
  for (int step = 0; step < 20; ++step) cache.put(1, census.make());
  EXPECT_TRUE(eventually([&] { return census.alive() == 1; }));
}

TEST(Background, HearsOfADeadlineWhileItsWriterIsInAListener) {
  const auto clock = std::make_shared<ManualClock>();
  Turnstile turnstile;
  const auto listener = [&](int, int, RemovalCause cause) {
    if (cause == RemovalCause::replaced) turnstile.pass();
  };
  Numbers cache({.max_entries = 10, .on_removal = listener, .clock = clock});
  cache.put(1, 1);
  std::thread writer([&] { cache.put(1, 2, {.ttl = 1s}); });
  EXPECT_TRUE(turnstile.await_visitor());
  clock->advance(1s);
  EXPECT_TRUE(eventually([&] { return cache.size() == 0; }));
  EXPECT_FALSE(turnstile.has_been_passed());
  turnstile.open();
  writer.join();
}

TEST(Background, TrimsToTheSoftLimit) {
  Numbers cache({.max_entries = 1000, .soft_limit = 0.5});
  fill(cache, 1000);
  EXPECT_TRUE(eventually([&] { return cache.size() == 500; }));
  cache.set_max_entries(600);
  EXPECT_TRUE(eventually([&] { return cache.size() == 300; }));
}

TEST(Background, IsOneThreadThatFollowsAManualClock) {
  const auto clock = std::make_shared<ManualClock>();
  std::array<std::atomic<std::thread::id>, 20> cleaners{};
  std::vector<Cache<int, int>> caches;
  for (auto& cleaner : cleaners) {
    const auto listener = [&](int, int, RemovalCause) { cleaner = std::this_thread::get_id(); };
    caches.emplace_back(
        Numbers::Options{.max_entries = 1, .ttl = 1h, .on_removal = listener, .clock = clock});
    caches.back().put(1, 1);
  }
  clock->advance(1h);
  for (auto& cleaner : cleaners) {
    ASSERT_TRUE(eventually([&] { return cleaner.load() != std::thread::id(); }));
    EXPECT_EQ(cleaner.load(), cleaners[0].load());
  }
  EXPECT_NE(cleaners[0].load(), std::this_thread::get_id());
}

TEST(Background, LeavesACacheAloneIfAskedTo) {
  const auto clock = std::make_shared<ManualClock>();
  Numbers alone({.max_entries = 1, .ttl = 1s, .clock = clock, .background_cleanup = false});
  Numbers tended({.max_entries = 1, .ttl = 1s, .clock = clock});
  alone.put(1, 1);
  tended.put(1, 1);
  clock->advance(1s);
  EXPECT_TRUE(eventually([&] { return tended.size() == 0; }));
  EXPECT_EQ(alone.size(), 1U);
}

TEST(Background, TakesAMassExpiryInBatchesAndServesOthersBetween) {
  constexpr std::size_t kEntries = 8000;
  const auto clock = std::make_shared<ManualClock>();
  Turnstile turnstile;
  Numbers crowd({.max_entries = unbounded,
                 .ttl = 10s,
                 .on_removal = [&](int, int, RemovalCause) { turnstile.pass(); },
                 .clock = clock});
  std::atomic<std::size_t> crowd_at_its_turn = 0;
  Numbers other({.max_entries = 1,
                 .ttl = 20s,
                 .on_removal = [&](int, int, RemovalCause) { crowd_at_its_turn = crowd.size(); },
                 .clock = clock});
  fill(crowd, kEntries);
  other.put(1, 1);
  clock->advance(10s);
  EXPECT_TRUE(turnstile.await_visitor());
  EXPECT_GT(crowd.size(), kEntries - 1000);
  EXPECT_TRUE(crowd.put(-1, 1, {.ttl = 1h}));
  EXPECT_TRUE(crowd.get(-1));
  clock->advance(10s);
  turnstile.open();
  EXPECT_TRUE(eventually([&] { return crowd.size() == 1 && crowd_at_its_turn != 0; }));
  EXPECT_GT(crowd_at_its_turn, kEntries / 2);
}

TEST(Background, ABlockedListenerHoldsUpOnlyItsOwnCache) {
  const auto clock = std::make_shared<ManualClock>();
  Turnstile turnstile;
  std::optional<Cache<int, int>> blocked(
      Numbers::Options{.max_entries = 1,
                       .ttl = 1s,
                       .on_removal = [&](int, int, RemovalCause) { turnstile.pass(); },
                       .clock = clock});
  blocked->put(1, 1);
  clock->advance(1s);
  EXPECT_TRUE(turnstile.await_visitor());
  {
    Numbers other({.max_entries = 10, .ttl = 1s, .clock = clock});
    fill(other, 10);
    clock->advance(1s);
    EXPECT_FALSE(other.get(1));
    other.cleanup();
    EXPECT_EQ(other.size(), 0U);
  }
  EXPECT_FALSE(turnstile.has_been_passed());
  std::thread opener([&] {
    std::this_thread::sleep_for(10ms);  // a destructor that did not wait would return meanwhile
    turnstile.open();
  });
  blocked.reset();
  EXPECT_TRUE(turnstile.has_been_passed());
  opener.join();
}

TEST(Background, ADistantDeadlineDoesNotDelayTheDestructor) {
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < 100; ++round) Numbers({.max_entries = 1, .ttl = 1h}).put(1, 1);
  EXPECT_LT(std::chrono::steady_clock::now() - start, 20s);
}

TEST(Background, ItsListenerMayDestroyTheCache) {
  const auto clock = std::make_shared<ManualClock>();
  std::unique_ptr<Cache<int, Anything>> cache;
  cache = std::make_unique<Cache<int, Anything>>(
      Objects::Options{.max_entries = 100,
                       .ttl = 1s,
                       .on_removal = [&](int, const Anything&, RemovalCause) { cache.reset(); },
                       .clock = clock});
  std::atomic<int> destroyed = 0;
  for (int key = 0; key < 100; ++key) cache->put(key, on_destruction([&] { ++destroyed; }));
  clock->advance(1s);
  ASSERT_TRUE(eventually([&] { return destroyed == 100; }));
  EXPECT_EQ(cache, nullptr);
}

}  // namespace
}  // namespace mayfly::test
