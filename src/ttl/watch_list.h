// Follows a sample of accesses until their key's next one, whether or not its entry stays in the cache.
//
// `begin` and `end` take no lock, and write only for a sampled access. Every word is a relaxed atomic that
// stands alone: a race can lose a sample, never corrupt one. One thread at a time may call `collect`.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "learn/age_bins.h"
#include "learn/frequency_class.h"
#include "learn/reuse_histogram.h"

namespace mayfly::detail {

using Tick = std::uint64_t;

class WatchList {
 public:
  enum class Outcome : std::uint8_t { read, overwritten };

  // What one class of keys has shown.
  struct Evidence {
    learn::ReuseHistogram finished;
    learn::ReuseHistogram with_open;  // `finished`, and the waits that go on
    float accesses = 0;               // an estimate, sampled or not
  };

  // `bins` must outlive the list.
  explicit WatchList(const learn::AgeBins& bins);

  void begin(std::uint32_t hash, std::size_t key_class, Tick now);
  void end(std::uint32_t hash, Outcome outcome, Tick now);

  // Watches begun since the last `collect`.
  [[nodiscard]] std::uint32_t begun() const { return begun_.load(std::memory_order_relaxed); }

  // Adds what has happened since the last call to each class's evidence, and makes room for new watches. The
  // end of a round also lets each class be sampled more densely, if its traffic was thin.
  void collect(Tick now, bool ends_round, std::span<Evidence, learn::kFrequencyClasses> classes);

 private:
  static constexpr std::size_t kWays = 4;
  static constexpr std::size_t kSets = 1024;

  struct alignas(kWays * sizeof(std::uint64_t)) Set : std::array<std::atomic<std::uint64_t>, kWays> {};

  struct Endings {
    std::atomic<std::uint32_t> reads{0};
    std::atomic<std::uint32_t> overwrites{0};
  };

  Set& set_of(std::uint32_t hash) { return sets_[hash % kSets]; }
  void collect_endings(std::size_t key_class, learn::ReuseHistogram& finished);
  float restart_sampling(std::size_t key_class);

  const learn::AgeBins* bins_;
  std::vector<Set> sets_;
  std::vector<Endings> endings_;  // by class, then bin
  // One access in 2^level is sampled. Each class has its own, so that rare classes are learned as fast.
  std::array<std::atomic<unsigned>, learn::kFrequencyClasses> levels_{};
  alignas(64) std::array<std::atomic<std::uint32_t>, learn::kFrequencyClasses> sampled_{};
  std::atomic<std::uint32_t> begun_{0};
  std::size_t open_ = 0;  // at the last `collect`
};

}  // namespace mayfly::detail
