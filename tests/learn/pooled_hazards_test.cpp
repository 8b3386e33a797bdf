#include "learn/pooled_hazards.h"

#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

namespace mayfly::learn {
namespace {

class PooledHazardsTest : public testing::Test {
 protected:
  static constexpr std::size_t kClasses = 5;
  static constexpr std::size_t kAges = 9;
  static constexpr float kGuess = 0.01F;

  static std::size_t cell(std::size_t group, std::size_t bin) { return (group * kAges) + bin; }

  float hazard(std::size_t group, std::size_t bin) {
    std::vector<float> hazards(guesses.size());
    pool.estimate(hazards);
    return hazards[cell(group, bin)];
  }

  std::vector<float> guesses = std::vector(kClasses * kAges, kGuess);
  PooledHazards pool{guesses, kAges};
};

TEST_F(PooledHazardsTest, StartsFromTheGuessAndReturnsToItAsEvidenceFades) {
  EXPECT_FLOAT_EQ(hazard(2, 3), kGuess);
  pool.record(cell(2, 3), 500, 1000);
  EXPECT_GT(hazard(2, 3), 0.4F);
  pool.decay(1e-9F);
  EXPECT_NEAR(hazard(2, 3), kGuess, 1e-5F);
}

TEST_F(PooledHazardsTest, AmpleEvidenceOutweighsEveryNeighbour) {
  for (std::size_t any = 0; any < guesses.size(); ++any) pool.record(any, any % 2 == 0 ? 1e5F : 1e7F, 1e8F);
  EXPECT_NEAR(hazard(2, 4), 0.001F, 1e-5F);
  EXPECT_NEAR(hazard(2, 5), 0.1F, 1e-3F);
}

TEST_F(PooledHazardsTest, ALoopSeenInOneClassIsExpectedOfTheOthers) {
  for (std::size_t bin = 0; bin < 6; ++bin) pool.record(cell(0, bin), 0, 1e5F);
  pool.record(cell(0, 6), 1000, 1e4F);
  EXPECT_NEAR(hazard(4, 6), 0.1F, 0.02F);
  EXPECT_LT(hazard(4, 2), 0.001F);
}

TEST_F(PooledHazardsTest, ASurpriseSpreadsEvenlyAndWeakensWithDistance) {
  pool.record(cell(2, 4), 10, 0);
  EXPECT_FLOAT_EQ(hazard(2, 0), hazard(2, 8));
  EXPECT_FLOAT_EQ(hazard(0, 3), hazard(4, 5));
  EXPECT_GT(hazard(2, 3), hazard(2, 2));
  EXPECT_GT(hazard(2, 3), hazard(1, 3));
}

}  // namespace
}  // namespace mayfly::learn
