// Ways to let most events go unrecorded, so that a hit seldom writes memory that other threads read.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace mayfly::detail {

// True once in 2^level calls at random, for a level of up to 32. It depends on its arguments alone, so a
// seeded run repeats.
constexpr bool is_sampled(std::uint32_t hash, std::uint64_t time, unsigned level) {
  constexpr std::uint64_t kSpread = 0x9e3779b97f4a7c15;
  std::uint64_t bits = ((time * kSpread) ^ hash) * kSpread;
  bits = (bits ^ (bits >> 32U)) * kSpread;
  return (bits >> 32U) >> (32U - level) == 0;
}

// The level for the next round, after one that took `samples` of a `budget`.
constexpr unsigned relaxed_level(unsigned level, std::int64_t samples, std::int64_t budget) {
  for (samples = std::max<std::int64_t>(samples, 1); samples < budget / 3 && level > 0; samples *= 2) --level;
  return level;
}

// Counts reads of an entry. Past twice `precision`, a read adds a large step with a small chance, which keeps
// the count right on average and costs about `precision` writes for each doubling.
class ReadSampler {
 public:
  // On a manual clock every read counts, so that tests can rely on boundaries.
  ReadSampler(std::uint32_t precision, bool exact) : shift_(exact ? 32 : std::countr_zero(precision)) {}

  // What this read adds to `count`; mostly zero.
  [[nodiscard]] std::uint32_t step(std::uint32_t count) const {
    const auto step = std::bit_floor(static_cast<std::uint32_t>(std::uint64_t{count} >> shift_) | 1U);
    return (next_random() & (step - 1)) == 0 ? step : 0;
  }

 private:
  static std::uint32_t next_random() {
    constinit thread_local std::uint64_t state = 0;
    // The address gives each thread its own stream, or short-lived ones would all draw the same few numbers.
    state = (state * 6364136223846793005) + (std::bit_cast<std::uintptr_t>(&state) | 1U);
    return static_cast<std::uint32_t>(state >> 32U);
  }

  int shift_;
};

}  // namespace mayfly::detail
