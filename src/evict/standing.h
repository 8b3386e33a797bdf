// What adaptive eviction knows of an entry. Its Usage is [size class: 4][level: 4][tick of the last access:
// 8].
//
// Time is counted in insertions, so hits never move it: a tick passes when a sixteenth as many keys as the
// cache holds have come in. The level stands for a count of accesses that fades. Level and age together give
// the entry's cell, and all entries of a cell are expected to behave alike.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "mayfly/detail/evict/usage.h"

namespace mayfly::detail {

inline constexpr unsigned kTicksPerTurnover = 16;

// The count that each level stands for. Level 0 is a key that has not come back yet.
inline constexpr std::array kLevelCounts{1.0F, 1.4F, 1.9F,  2.5F,  3.3F,  4.4F,
                                         5.8F, 7.7F, 10.0F, 14.0F, 18.0F, 24.0F};
inline constexpr unsigned kLevels = kLevelCounts.size();

// Where each age bin starts, in ticks. The last bin is for entries given up on: they are evicted, or their
// tick is moved along, before it can wrap.
inline constexpr std::array<std::uint8_t, 16> kBinStarts{0,  1,  2,  3,  4,  6,  8,   11,
                                                         16, 24, 32, 44, 64, 96, 144, 208};
inline constexpr unsigned kBins = kBinStarts.size();
inline constexpr unsigned kOverdueBin = kBins - 1;
inline constexpr unsigned kHorizon = kBinStarts[kOverdueBin];

inline constexpr auto kBinOfAge = [] {
  std::array<std::uint8_t, kTickMask + 1> bins{};
  for (std::uint8_t bin = 0; bin < kBins; ++bin) std::fill(bins.begin() + kBinStarts[bin], bins.end(), bin);
  return bins;
}();

inline constexpr unsigned kCells = kLevels * kBins;
template <class Element>
using PerCell = std::array<Element, kCells>;

constexpr unsigned cell_of(unsigned level, unsigned age) {
  return (level * kBins) + kBinOfAge[std::min(age, kHorizon)];
}

inline constexpr unsigned kLevelBits = 4;
inline constexpr unsigned kSizeShift = kTickBits + kLevelBits;
inline constexpr unsigned kSizeClasses = 16;
inline constexpr unsigned kHalfOctavesPerSizeClass = 3;

// Each class is 2.8 times as heavy as the one before, and the last starts at 8 MB.
constexpr unsigned size_class(std::size_t weight) {
  const std::uint64_t capped = std::clamp<std::uint64_t>(weight, 2, std::uint64_t{1} << 24);
  const auto half_octaves = static_cast<unsigned>(std::bit_width(capped * capped)) - 2;
  return half_octaves / kHalfOctavesPerSizeClass;
}
static_assert(size_class(0) == 0 && size_class(~std::size_t{0}) == kSizeClasses - 1);

constexpr Usage make_usage(unsigned size, unsigned level, std::uint32_t tick) {
  return static_cast<Usage>((size << kSizeShift) | (level << kTickBits) | (tick & kTickMask));
}
constexpr unsigned size_class_of(Usage usage) { return usage >> kSizeShift; }
constexpr unsigned level_of(Usage usage) { return (usage >> kTickBits) & ((1U << kLevelBits) - 1); }
constexpr unsigned age_of(Usage usage, std::uint32_t now) { return (now - usage) & kTickMask; }
constexpr unsigned cell_at(Usage usage, std::uint32_t now) {
  return (level_of(usage) * kBins) + kBinOfAge[age_of(usage, now)];
}

// The level, in 256ths, that an access brings an entry of each cell to.
inline constexpr auto kPromotions = [] {
  constexpr float kFadePerTick = 0.9982F;  // halves in 24 turnovers
  constexpr float kBurstTicks = 2.5F;      // an access sooner than this after the last counts for less
  PerCell<std::uint16_t> promotions{};
  for (unsigned cell = 0; cell < kCells; ++cell) {
    const unsigned bin = cell % kBins;
    const unsigned age = bin == kOverdueBin ? 2 * kHorizon : (kBinStarts[bin] + kBinStarts[bin + 1] - 1U) / 2;
    float count = kLevelCounts[cell / kBins];
    for (unsigned tick = 0; tick < age; ++tick) count *= kFadePerTick;
    count += std::min(1.0F, static_cast<float>(age) / kBurstTicks);
    count = std::clamp(count, kLevelCounts[1], kLevelCounts.back());
    unsigned below = 1;
    while (kLevelCounts[below + 1] < count) ++below;
    const float part = (count - kLevelCounts[below]) / (kLevelCounts[below + 1] - kLevelCounts[below]);
    promotions[cell] = static_cast<std::uint16_t>((static_cast<float>(below) + part) * 256);
  }
  return promotions;
}();

// Rounds up or down by `chance`, so that four bits follow the count without bias.
constexpr unsigned promoted_level(unsigned cell, std::uint8_t chance) {
  return (kPromotions[cell] + chance) / 256U;
}

// Expected hits per unit of time held, on a logarithmic scale. The lowest is evicted first.
using Rank = std::uint8_t;
inline constexpr unsigned kRanksPerOctave = 6;
inline constexpr unsigned kRanksPerSizeClass = kRanksPerOctave * kHalfOctavesPerSizeClass / 2;
inline constexpr Rank kOverdueRank = 0;
// Leaves room to divide by the largest size.
inline constexpr Rank kLowestCellRank = ((kSizeClasses - 1) * kRanksPerSizeClass) + 1;
inline constexpr Rank kHighestCellRank = 254;
inline constexpr Rank kEmptySlotRank = 255;

constexpr Rank rank_per_byte(Rank rank, Usage usage) {
  const unsigned cost = size_class_of(usage) * kRanksPerSizeClass;
  return static_cast<Rank>(rank > cost ? rank - cost : 0);
}

}  // namespace mayfly::detail
