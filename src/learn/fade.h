#pragma once

namespace mayfly::learn {

// Scales old evidence down. Left to sink into subnormal numbers, it would slow all later arithmetic on it.
[[nodiscard]] constexpr float fade(float amount, float factor) {
  constexpr float kNegligible = 1e-12F;
  return amount > kNegligible ? amount * factor : 0;
}

}  // namespace mayfly::learn
