// Notes a time for each of many keys in fixed memory, to tell later why they missed.
//
// When notes outrun the table only a random share is kept, and each stands for the rest. Any thread may call
// at any time; there is no lock, and a race can only lose a note.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "learn/ghost_table.h"
#include "mayfly/duration.h"
#include "ttl/sampling.h"

namespace mayfly::detail {

class KeySample {
 public:
  struct Note {
    std::int64_t keys = 0;  // how many it stands for; zero if there was no note
    Nanos time = 0;         // rounded down to about a millisecond
  };

  // A note lasts for at least about `horizon`, and after that until its room is needed.
  KeySample(std::size_t slots, Nanos horizon)
      : horizon_(horizon), budget_(static_cast<std::int64_t>(slots / 4)), notes_(slots) {}

  void note(std::uint32_t hash, Nanos time, Nanos now) {
    if (now >= round_end_.load(std::memory_order_relaxed)) start_round(now);
    take(hash);
    unsigned level = level_.load(std::memory_order_relaxed);
    if (!is_sampled(hash, static_cast<std::uint64_t>(now), level)) return;
    const auto word = (static_cast<std::uint64_t>(time) >> kTimeShift << kLevelBits) | level;
    notes_.remember(hash, word, [](std::uint64_t other) { return static_cast<std::int64_t>(other); });
    if (held_.fetch_add(1, std::memory_order_relaxed) >= budget_ && level < kLevelMask &&
        level_.compare_exchange_strong(level, level + 1, std::memory_order_relaxed)) {
      held_.store(budget_ / 2, std::memory_order_relaxed);
    }
  }

  Note take(std::uint32_t hash) {
    const auto word = notes_.take(hash);
    if (!word) return {};
    held_.fetch_sub(1, std::memory_order_relaxed);
    return {.keys = std::int64_t{1} << (*word & kLevelMask),
            .time = static_cast<Nanos>(*word >> kLevelBits << kTimeShift)};
  }

 private:
  static constexpr unsigned kLevelBits = 5;
  static constexpr unsigned kLevelMask = (1U << kLevelBits) - 1;
  static constexpr unsigned kTimeShift = 20;  // so that a time and a level fit a ghost

  // The notes of earlier rounds may now be displaced, so they no longer count against the budget.
  void start_round(Nanos now) {
    round_end_.store(after(now, horizon_), std::memory_order_relaxed);
    level_.store(relaxed_level(level_.load(std::memory_order_relaxed),
                               held_.exchange(0, std::memory_order_relaxed), budget_),
                 std::memory_order_relaxed);
  }

  Nanos horizon_;
  std::int64_t budget_;  // leaves most sets of four with room
  learn::GhostTable<std::uint64_t> notes_;
  std::atomic<Nanos> round_end_{0};
  std::atomic<unsigned> level_{0};                 // one note in 2^level is kept
  alignas(64) std::atomic<std::int64_t> held_{0};  // notes kept in this round, less those taken
};

}  // namespace mayfly::detail
