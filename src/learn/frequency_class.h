#pragma once

#include <array>
#include <cstddef>

namespace mayfly::learn {

inline constexpr std::size_t kFrequencyClasses = 10;

// Groups keys by their decayed access count, which is 1 for a key seen once.
[[nodiscard]] constexpr std::size_t frequency_class(float count) {
  constexpr std::array<float, kFrequencyClasses - 1> kCuts{1.2F, 1.7F, 2.5F, 3.5F, 5, 7, 10, 16, 32};
  std::size_t passed = 0;
  for (const float cut : kCuts) {
    passed += count >= cut ? 1 : 0;
  }
  return passed;
}

}  // namespace mayfly::learn
