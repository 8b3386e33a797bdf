// Keeps score against the idle TTL that Learned was asked to match: the hits that only one of the two has
// had.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include "mayfly/detail/expire/lifetime_policy.h"
#include "ttl/key_sample.h"

namespace mayfly::detail {

class IdleMatch {
 public:
  IdleMatch(Nanos idle_ttl, std::function<Lookups()> lookups)
      : idle_ttl_(idle_ttl), lookups_(std::move(lookups)), dropped_early_(kSlots, idle_ttl) {}

  void note_hit(Nanos last_use, Nanos now) {
    if (!would_hit(last_use, now)) shortfall_.fetch_sub(1, std::memory_order_relaxed);
  }

  void note_expiry(std::uint32_t hash, Nanos last_use, Nanos now) {
    if (would_hit(last_use, now)) dropped_early_.note(hash, last_use, now);
  }

  void note_miss(std::uint32_t hash, Nanos now) {
    const KeySample::Note note = dropped_early_.take(hash);
    if (note.keys > 0 && would_hit(note.time, now))
      shortfall_.fetch_add(note.keys, std::memory_order_relaxed);
  }

  // For a miss on an entry that had expired but was still there to be replaced.
  void note_refill(Nanos last_use, Nanos now) {
    if (would_hit(last_use, now)) shortfall_.fetch_add(1, std::memory_order_relaxed);
  }

  // The hits lost since the last call, less those gained and those let go. One thread at a time may call.
  double take_shortfall() {
    const std::uint64_t misses = lookups_().misses;
    const double forgiven = kTolerance * static_cast<double>(misses - std::exchange(misses_, misses));
    return static_cast<double>(shortfall_.exchange(0, std::memory_order_relaxed)) - forgiven;
  }

 private:
  static constexpr std::size_t kSlots = 2048;
  // The share of extra misses to accept. Where hits barely grow with memory, the last of them can double it.
  static constexpr double kTolerance = 0.01;

  [[nodiscard]] bool would_hit(Nanos last_use, Nanos now) const { return now - last_use < idle_ttl_; }

  Nanos idle_ttl_;
  std::function<Lookups()> lookups_;
  KeySample dropped_early_;
  std::atomic<std::int64_t> shortfall_{0};
  std::uint64_t misses_ = 0;
};

}  // namespace mayfly::detail
