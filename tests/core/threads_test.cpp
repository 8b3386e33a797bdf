// Many threads on one cache.

#include <pthread.h>

#include <latch>

#include "support/fixture.h"

namespace mayfly::test {
namespace {

MAYFLY_CACHE_SUITE(Threads);

TEST_P(Threads, ComputeLosesNoUpdate) {
  Numbers cache(with({.max_entries = 10}));
  in_parallel(4, [&](int /*thread*/) {
    for (int step = 0; step < 2000; ++step) {
      cache.compute(step % 2, [](const int* count) { return count == nullptr ? 1 : *count + 1; });
    }
  });
  EXPECT_EQ(value_of(cache.get(0)) + value_of(cache.get(1)), 8000);
}

TEST_P(Threads, OneCallerWinsEachPutIfAbsentAndEachTake) {
  Numbers cache(with({.max_entries = unbounded}));
  std::atomic<int> wins = 0;
  in_parallel(4, [&](int thread) {
    for (int key = 0; key < 2000; ++key) wins += cache.put_if_absent(key, thread) ? 1 : 0;
  });
  EXPECT_EQ(wins, 2000);
  in_parallel(4, [&](int /*thread*/) {
    for (int key = 0; key < 2000; ++key) wins -= cache.take(key) ? 1 : 0;
  });
  EXPECT_EQ(wins, 0);
}

TEST_P(Threads, AReaderMissesNothingWhileTheTableGrowsAndShrinks) {
  Numbers cache(with({.max_entries = unbounded}));
  fill(cache, 20);
  std::atomic<bool> is_done = false;
  std::thread reader([&] {
    for (int key = 0; !is_done; key = (key + 1) % 20) {
      ASSERT_EQ(value_of(cache.get(key)), key);
      if (key == 0) std::this_thread::yield();
    }
  });
  for (int round = 0; round < 2; ++round) {
    fill(cache, 2000);
    for (int key = 20; key < 2000; ++key) cache.erase(key);
  }
  is_done = true;
  reader.join();
}

TEST_P(Threads, MayUseACacheFromThreadLocalDestructors) {
  Numbers cache(with({.max_entries = 100}));
  in_parallel(8, [&](int thread) {
    thread_local Anything made_before_first_use;
    thread_local Handle<int> held;
    made_before_first_use =
        on_destruction([&cache, thread] { cache.put(thread, value_of(cache.get(thread)) + 2); });
    if (thread % 2 == 0) return;
    cache.put(thread, 10);
    held = cache.get(thread);
  });
  for (int thread = 0; thread < 8; ++thread) EXPECT_EQ(value_of(cache.get(thread)), thread % 2 == 0 ? 1 : 12);
}

// These run after the library has taken the thread's record back.
TEST_P(Threads, MayUseACacheFromPthreadKeyDestructors) {
  Numbers cache(with({.max_entries = 100}));
  pthread_key_t key{};
  const auto count_exit = [](void* counts) {
    static_cast<Numbers*>(counts)->compute(1, [](const int* count) { return *count + 1; });
  };
  ASSERT_EQ(pthread_key_create(&key, count_exit), 0);
  cache.put(1, 0);
  in_parallel(8, [&](int /*thread*/) {
    cache.get(1);
    pthread_setspecific(key, &cache);
  });
  pthread_key_delete(key);
  EXPECT_EQ(value_of(cache.get(1)), 8);
}

TEST(TwoThreads, ThatEachWriteAndThenReadCannotBothMissTheOther) {
  constexpr int kRounds = 20'000;
  Numbers cache({.max_entries = 10});
  std::array<std::vector<int>, 2> seen{std::vector<int>(kRounds + 2), std::vector<int>(kRounds + 2)};
  std::latch ready(2);
  in_parallel(2, [&](int self) {
    cache.put(self, 0);
    ready.arrive_and_wait();
    for (int round = 1; round <= kRounds; ++round) {
      cache.put(self, round);
      seen.at(static_cast<std::size_t>(self))[static_cast<std::size_t>(round)] = *cache.get(1 - self);
    }
  });
  for (std::size_t round = 1; round <= kRounds; ++round) {
    const auto unseen = static_cast<std::size_t>(seen[0][round]) + 1;
    if (unseen <= kRounds) {
      ASSERT_GE(seen[1][unseen], static_cast<int>(round));
    }
  }
}

}  // namespace
}  // namespace mayfly::test
