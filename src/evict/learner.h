// The shared half of adaptive eviction: its clock, its ghosts, and the ranks that it has learned.
//
// Each thread keeps Notes, and hands them in every few hundred operations, if nobody else is doing so. Now
// and then the one who does also gives a lesson: a census of a few chains and ghosts says how many keys were
// waiting in each cell, the notes say how many came back, and the ranks follow. Nobody waits for the lock,
// but trim().
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "evict/census.h"
#include "evict/ghosts.h"
#include "evict/ranker.h"
#include "evict/standing.h"
#include "evict/tick_clock.h"
#include "mayfly/detail/core.h"
#include "sync/mutex.h"

namespace mayfly::detail {

struct Notes {
  std::uint32_t insertions = 0;
  std::uint32_t due_at = 1;  // that many insertions
  std::uint32_t evictions = 0;
  std::uint32_t nominations = 0;  // victims that the hand did not have to move for
  std::uint32_t returned = 0;     // the sum of `returns`
  PerCell<std::uint16_t> returns{};
};

class Learner {
 public:
  explicit Learner(Core& core);

  [[nodiscard]] std::uint32_t now() const { return clock_.now(); }
  [[nodiscard]] Nanos last_turnover() const { return clock_.last_turnover(); }
  [[nodiscard]] Ghosts& ghosts() { return ghosts_; }

  // A copy made during a lesson mixes old and new ranks, which is harmless.
  void copy_ranks(PerCell<Rank>& ranks) const;
  [[nodiscard]] Rank rank_of(unsigned cell) const {
    using Bytes = std::array<Rank, sizeof(std::uint64_t)>;
    return std::bit_cast<Bytes>(
        ranks_[cell / sizeof(Bytes)].load(std::memory_order_relaxed))[cell % sizeof(Bytes)];
  }
  [[nodiscard]] bool choice_matters() const { return choice_matters_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_evicting() const { return is_evicting_.load(std::memory_order_relaxed); }

  void note_return(Notes& notes, unsigned cell) noexcept {
    ++notes.returns[cell];
    if (++notes.returned % kReturnsPerVisit == 0) [[unlikely]] {
      hand_in_returns(notes);
    }
  }

  // Does a bounded amount of work. May throw std::bad_alloc.
  void hand_in(Notes& notes, std::size_t entries);

  // Gives back the ghosts that a cache of this size has no claim to.
  void trim(std::size_t entries) noexcept;

 private:
  static constexpr std::uint32_t kReturnsPerVisit = 1024;
  using RankWords = std::array<std::uint64_t, kCells / sizeof(std::uint64_t)>;

  void hand_in_returns(Notes& notes) noexcept;
  void take_returns(Notes& notes) MAYFLY_REQUIRES(mutex_);
  [[nodiscard]] bool is_lesson_due() const MAYFLY_REQUIRES(mutex_);
  void give_lesson() MAYFLY_REQUIRES(mutex_);
  void publish(const PerCell<Rank>& ranks);

  TickClock clock_;

  // Read by all, and seldom written.
  std::atomic<bool> choice_matters_{true};
  std::atomic<bool> is_evicting_{false};
  Ghosts ghosts_;
  std::array<std::atomic<std::uint64_t>, RankWords().size()> ranks_;

  alignas(kCacheLine) BriefMutex mutex_;
  std::uint64_t insertions_ MAYFLY_GUARDED_BY(mutex_) = 0;
  std::uint64_t last_lesson_ MAYFLY_GUARDED_BY(mutex_) = 0;  // at that many insertions
  TickClock::Stopwatch since_lesson_ MAYFLY_GUARDED_BY(mutex_);
  TickClock::Stopwatch since_visit_ MAYFLY_GUARDED_BY(mutex_);
  std::uint32_t ranked_at_ MAYFLY_GUARDED_BY(mutex_) = 0;  // a tick, like the next
  std::uint32_t evicting_since_ MAYFLY_GUARDED_BY(mutex_) = 0;
  Census census_ MAYFLY_GUARDED_BY(mutex_);
  std::unique_ptr<Ranker> ranker_ MAYFLY_GUARDED_BY(mutex_);  // from the first lesson on
  PerCell<std::uint32_t> returns_ MAYFLY_GUARDED_BY(mutex_) = {};
};

}  // namespace mayfly::detail
