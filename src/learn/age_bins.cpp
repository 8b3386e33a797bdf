#include "learn/age_bins.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace mayfly::learn {

AgeBins::AgeBins(unsigned per_octave, std::uint64_t horizon) : edges_{0} {
  if (per_octave == 0 || horizon == 0) {
    throw std::invalid_argument("mayfly: age bins need a resolution and a horizon above zero");
  }
  for (unsigned step = 0;; ++step) {
    const double edge = std::round(std::exp2(static_cast<double>(step) / per_octave));
    if (edge >= static_cast<double>(horizon)) {
      break;
    }
    if (const auto whole = static_cast<std::uint64_t>(edge); whole > edges_.back()) {
      edges_.push_back(whole);
    }
  }
  edges_.push_back(horizon);
}

std::size_t AgeBins::index(std::uint64_t age) const {
  const auto above = std::upper_bound(edges_.begin(), edges_.end() - 1, age);
  return static_cast<std::size_t>(above - edges_.begin()) - 1;
}

}  // namespace mayfly::learn
