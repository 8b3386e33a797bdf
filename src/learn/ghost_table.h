#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>
#include <vector>

namespace mayfly::learn {

// Remembers a little state for keys that have left the cache, in a fixed number of slots. A slot is one
// `Word`: a 16-bit fingerprint of the key, and the caller's state in the remaining low bits.
//
// Any thread may call at any time. The history is only advice, so slots are relaxed atomics with no lock:
// racing calls may lose or repeat a ghost, and about one lookup in 16,000 finds another key's.
template <std::unsigned_integral Word>
class GhostTable {
 public:
  static constexpr std::size_t kWays = 4;
  static constexpr int kStateBits = std::numeric_limits<Word>::digits - 16;

  explicit GhostTable(std::size_t slots) : sets_(std::max<std::size_t>(1, slots / kWays)) {}

  [[nodiscard]] std::size_t slots() const { return sets_.size() * kWays; }

  // Stores `state`, which must fit kStateBits, over the key's earlier ghost, in a free slot, or else over the
  // neighbour with the lowest `worth(state)`. The high bits of `hash` choose the neighbours.
  template <std::invocable<Word> Worth>
  void remember(std::uint32_t hash, Word state, Worth worth) {
    Set& set = sets_[set_index(hash)];
    const Word mark = fingerprint(hash);
    std::atomic<Word>* chosen = set.data();
    auto lowest = std::numeric_limits<std::decay_t<decltype(worth(state))>>::max();
    for (std::atomic<Word>& slot : set) {
      const Word ghost = slot.load(std::memory_order_relaxed);
      if ((ghost & ~kStateMask) == mark) {
        chosen = &slot;
        break;
      }
      const auto value =
          ghost == kFree ? std::numeric_limits<decltype(lowest)>::lowest() : worth(ghost & kStateMask);
      if (value < lowest) {
        lowest = value;
        chosen = &slot;
      }
    }
    chosen->store(mark | state, std::memory_order_relaxed);
  }

  // Removes the key's ghost and returns its state.
  std::optional<Word> take(std::uint32_t hash) {
    const Word mark = fingerprint(hash);
    for (std::atomic<Word>& slot : sets_[set_index(hash)]) {
      const Word ghost = slot.load(std::memory_order_relaxed);
      if ((ghost & ~kStateMask) == mark) {
        slot.store(kFree, std::memory_order_relaxed);
        return ghost & kStateMask;
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr Word kFree = 0;
  static constexpr Word kStateMask = (Word{1} << kStateBits) - 1;

  struct alignas(kWays * sizeof(Word)) Set : std::array<std::atomic<Word>, kWays> {};

  [[nodiscard]] std::size_t set_index(std::uint32_t hash) const {
    return static_cast<std::size_t>((std::uint64_t{hash} * sets_.size()) >> 32U);
  }

  // Never that of a free slot.
  static Word fingerprint(std::uint32_t hash) {
    return static_cast<Word>(std::max<std::uint16_t>(static_cast<std::uint16_t>(hash), 1)) << kStateBits;
  }

  std::vector<Set> sets_;
};

}  // namespace mayfly::learn
