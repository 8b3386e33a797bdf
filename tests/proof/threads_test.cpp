// More threads than any table of them was first made for.

#include <latch>

#include "support/fixture.h"

namespace mayfly::test {
namespace {

TEST(Crowds, ThreadsComeAndGoByTheThousand) {
  Numbers cache({.max_entries = 100});
  for (int wave = 0; wave < 100; ++wave) {
    in_parallel(10, [&](int thread) {
      cache.put((wave * 10) + thread, 0);
      cache.get(-1);
    });
  }
  EXPECT_EQ(cache.stats().puts, 1000U);
  EXPECT_EQ(cache.stats().misses, 1000U);
}

// Past 256, threads have no place in the inline read path's table.
TEST(Crowds, ThreeHundredThreadsAtOnce) {
  constexpr int kThreads = 300;
  Texts cache({.max_entries = 1000});
  std::latch all_hold(kThreads);
  std::latch cleared(1);
  in_parallel(kThreads, [&](int thread) {
    const std::string key = std::to_string(thread) + std::string(50, '.');
    cache.put(key, key);
    const Texts::Handle handle = cache.get(key);
    all_hold.arrive_and_wait();
    if (thread == 0) {
      cache.clear();
      cleared.count_down();
    }
    cleared.wait();
    EXPECT_EQ(*handle, key);
    EXPECT_FALSE(cache.get(key));
  });
  EXPECT_EQ(cache.stats().hits, 300U);
  EXPECT_EQ(cache.stats().misses, 300U);
}

}  // namespace
}  // namespace mayfly::test
