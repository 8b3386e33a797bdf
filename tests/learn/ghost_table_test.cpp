#include "learn/ghost_table.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <thread>

namespace mayfly::learn {
namespace {

TEST(GhostTable, HandsBackTheLatestStateOnce) {
  GhostTable<std::uint64_t> ghosts(64);
  constexpr std::uint64_t kWidest = (std::uint64_t{1} << 48U) - 1;
  EXPECT_EQ(ghosts.take(0), std::nullopt);
  ghosts.remember(0, 0, std::identity{});
  ghosts.remember(0, kWidest, std::identity{});
  EXPECT_EQ(ghosts.take(0), kWidest);
  EXPECT_EQ(ghosts.take(0), std::nullopt);
}

TEST(GhostTable, ForgetsTheNeighbourWorthLeast) {
  GhostTable<std::uint32_t> ghosts(4);
  for (const std::uint32_t key : {30U, 10U, 40U, 20U, 5U}) {
    ghosts.remember(key, key, [](std::uint32_t state) { return state; });
  }
  EXPECT_EQ(ghosts.take(10), std::nullopt);
  for (const std::uint32_t key : {30U, 40U, 20U, 5U}) {
    EXPECT_EQ(ghosts.take(key), key);
  }
}

TEST(GhostTable, SeldomMistakesAStranger) {
  GhostTable<std::uint32_t> ghosts(10'000);
  std::mt19937 random(1);
  int mistaken = 0;
  for (int key = 0; key < 200'000; ++key) {
    const auto hash = static_cast<std::uint32_t>(random());
    mistaken += ghosts.take(hash) ? 1 : 0;
    ghosts.remember(hash, 1, [](std::uint32_t state) { return state; });
  }
  EXPECT_LT(mistaken, 40);
}

TEST(GhostTable, RacingThreadsNeverSeeAnotherKeysState) {
  GhostTable<std::uint32_t> ghosts(8);
  const auto churn = [&ghosts] {
    for (std::uint32_t step = 0; step < 50'000; ++step) {
      const std::uint32_t key = 1 + (step % 7);
      ASSERT_EQ(ghosts.take(key).value_or(key), key);
      ghosts.remember(key, key, [](std::uint32_t state) { return state; });
    }
  };
  const std::jthread other(churn);
  churn();
}

}  // namespace
}  // namespace mayfly::learn
