// The level and last tick of keys that have left, in ten bytes for each entry of the cache.
//
// Sets are addressed like the index's chains. So their number can change a little at the cost of a few
// ghosts, and a hand that sweeps the index writes ghosts in order too. One thread at a time may resize or
// count; the rest is free for all.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "evict/standing.h"
#include "learn/ghost_table.h"
#include "mayfly/detail/store/chunked_array.h"
#include "mayfly/detail/store/index.h"

namespace mayfly::detail {

class Ghosts {
 public:
  static constexpr std::size_t kBytesPerEntry = 10;

  void prefetch(std::uint32_t hash) const {
    if (const Set* set = set_of(hash)) __builtin_prefetch(set);
  }

  // Forgets the key, and returns the cell that it had reached.
  std::optional<unsigned> take(std::uint32_t hash, std::uint32_t now) {
    Set* const set = set_of(hash);
    if (set == nullptr) return std::nullopt;
    const std::optional<State> state = set->take(fingerprint(hash));
    if (!state) return std::nullopt;
    return cell_of(level(*state), age(*state, now));
  }

  void remember(std::uint32_t hash, Usage usage, std::uint32_t now) {
    Set* const set = set_of(hash);
    if (set == nullptr) return;
    const State state = (level_of(usage) << kLongTickBits) | ((now - age_of(usage, now)) & kLongTickMask);
    set->add(fingerprint(hash), state, [now](State other) {
      return (level(other) * kTicksPerLevel) + kLongTickMask - age(other, now);
    });
  }

  [[nodiscard]] std::size_t bytes() const { return usable_.load(std::memory_order_relaxed) * sizeof(Set); }

  // Shrinks at once, but grows by a bounded step. May throw std::bad_alloc.
  void fit(std::size_t entries);

  // Estimates how many ghosts each cell has from the next few sets, and drops those whose tick may soon wrap.
  void count(std::uint32_t now, PerCell<float>& population);

 private:
  using State = std::uint32_t;  // [level: 4][tick: 12]
  using Set = learn::GhostSet<State>;

  static constexpr unsigned kLongTickBits = Set::kStateBits - kLevelBits;
  static constexpr std::uint32_t kLongTickMask = (1U << kLongTickBits) - 1;
  static constexpr unsigned kTicksPerLevel = 24;  // by which a ghost outlasts those one level down

  static unsigned level(State state) { return state >> kLongTickBits; }
  static unsigned age(State state, std::uint32_t now) { return (now - state) & kLongTickMask; }

  // Past 100,000 entries some of these bits also pick the set. At ten million, one new key in 100 is taken
  // for an old one, and starts a level or so too high.
  static std::uint16_t fingerprint(std::uint32_t hash) { return static_cast<std::uint16_t>(hash >> 16); }

  [[nodiscard]] Set* set_of(std::uint32_t hash) const {
    const std::uint32_t index = extent_.load(std::memory_order_relaxed).bucket_of(hash);
    return index < usable_.load(std::memory_order_acquire) ? &sets_[index] : nullptr;  // pairs with fit()
  }

  std::atomic<TableExtent> extent_;
  std::atomic<std::uint32_t> usable_{0};  // sets with memory; lags the extent while that grows
  ChunkedArray<Set, 16> sets_;
  std::uint32_t next_counted_ = 0;
};

}  // namespace mayfly::detail
