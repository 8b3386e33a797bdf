#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace mayfly::learn {

// Splits ages, in any whole unit of time, into bins that widen with age.
class AgeBins {
 public:
  // The bins cover [0, horizon). Throws std::invalid_argument if either argument is zero.
  AgeBins(unsigned per_octave, std::uint64_t horizon);
  // `edges` must rise strictly, from 0 to the horizon.
  explicit AgeBins(std::vector<std::uint64_t> edges) : edges_(std::move(edges)) {}

  [[nodiscard]] std::size_t size() const { return edges_.size() - 1; }
  [[nodiscard]] std::uint64_t horizon() const { return edges_.back(); }

  // The bin that holds `age`; the last one for ages at or past the horizon.
  [[nodiscard]] std::size_t index(std::uint64_t age) const;

  [[nodiscard]] std::uint64_t start(std::size_t bin) const { return edges_[bin]; }
  [[nodiscard]] std::uint64_t end(std::size_t bin) const { return edges_[bin + 1]; }
  [[nodiscard]] float width(std::size_t bin) const { return static_cast<float>(end(bin) - start(bin)); }
  [[nodiscard]] float middle(std::size_t bin) const {
    return static_cast<float>(start(bin)) + (width(bin) / 2);
  }

 private:
  std::vector<std::uint64_t> edges_;  // Strictly increasing, from 0 to the horizon.
};

}  // namespace mayfly::learn
