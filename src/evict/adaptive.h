// The default eviction policy: it evicts the entries that it expects the fewest hits from, for the room they
// take.
//
// Each writer has a hand that sweeps the index. It ranks a window of chains at a time (window.h), by what has
// been learned of entries like them (learner.h), and keeps the lowest as candidates for its next few writes.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "evict/learner.h"
#include "evict/room.h"
#include "evict/standing.h"
#include "evict/victim.h"
#include "evict/window.h"
#include "mayfly/removal_cause.h"
#include "now.h"
#include "store/arena.h"

namespace mayfly::detail {

class Adaptive {
 public:
  // One thread's share of the policy.
  struct Hand {
    explicit Hand(std::uint64_t seed) : position(static_cast<std::uint32_t>(seed)), dice(seed) {}

    std::uint16_t roll() {
      dice = (dice * kGoldenRatio) + 1;
      return static_cast<std::uint16_t>(dice >> 48);
    }

    [[nodiscard]] std::span<Candidate> queue() { return std::span(candidates).first(waiting); }

    std::uint32_t position;
    std::uint32_t waiting = 0;  // how many of `candidates`; the last goes first
    std::uint64_t dice;
    Nanos soonest_deadline = 0;  // among the entries that it has looked at since its last window
    // Under a byte limit, a new entry that ranks below the last window's candidates is nominated to join
    // them.
    Rank bar = 0;
    std::uint32_t nominated = 0;
    Ghosts::Place arriving;  // of the key being written
    // The last entry that it removed. The ghost is written a little later, when its place has been fetched.
    Ghosts::Place departed;
    Usage departed_usage = 0;
    std::uint32_t departed_at = 0;
    unsigned last_size = 0;  // the class of `last_weight`
    std::size_t last_weight = 0;
    Notes notes;
    std::array<Candidate, Window::kMostCandidates> candidates{};
  };

  Adaptive(Core& core, const Arena& arena, const Room& room)
      : core_(core), arena_(arena), room_(room), learner_(core) {}

  // Before a write locks anything, inside its Pass. May throw std::bad_alloc.
  void prepare(Hand& hand, std::uint32_t hash) {
    if (hand.notes.insertions >= hand.notes.due_at) [[unlikely]] {
      learner_.hand_in(hand.notes, room_.entries.used());
    }
    hand.arriving = learner_.ghosts().place_of(hash);
    write_ghost(hand);
  }

  // A key that was not in the cache has its room and is about to be linked. Its chain is locked.
  Usage admit(Hand& hand, const NodeRef& added, std::size_t weight) noexcept {
    ++hand.notes.insertions;
    const std::uint32_t now = learner_.now();
    const std::optional<unsigned> cell = hand.arriving.take(now);
    const Usage usage = make_usage(size_of(hand, weight), cell ? level_on_return(hand, *cell) : 0, now);
    if (hand.bar != 0) nominate(hand, added, usage);
    return usage;
  }

  // A hit or overwrite. A hit holds no lock and no Pass, so the slot may have changed hands: then another
  // entry gets this one's standing, which costs a miss at worst.
  void touch(Hand& hand, std::atomic<Usage>& usage) noexcept {
    const Usage before = usage.load(std::memory_order_relaxed);
    const std::uint32_t now = learner_.now();
    if (age_of(before, now) == 0) return;
    usage.store(make_usage(size_class_of(before), level_on_return(hand, cell_at(before, now)), now),
                std::memory_order_relaxed);
  }

  // An overwrite. Its chain is locked.
  void replace(Hand& hand, std::atomic<Usage>& usage, const NodeRef& added, std::size_t weight) noexcept {
    touch(hand, usage);
    const Usage touched = usage.load(std::memory_order_relaxed);
    if (size_of(hand, weight) == size_class_of(touched)) return;
    const Usage resized = make_usage(size_of(hand, weight), level_of(touched), tick_of(touched));
    usage.store(resized, std::memory_order_relaxed);
    if (hand.bar != 0) nominate(hand, added, resized);
  }

  // False if it found nothing that it could lock; the caller then lets go of everything and tries again.
  bool choose(Hand& hand, Holding holding, Now& now, Victim& victim) noexcept {
    if (hand.waiting == 0 || hand.nominated > kNomineesPerWindow) [[unlikely]] {
      find_candidates(hand, holding, now);
    }
    while (hand.waiting != 0) {
      if (claim(hand.candidates[--hand.waiting], holding, victim)) [[likely]] {
        return true;
      }
    }
    return false;
  }

  // An entry is leaving, other than by an overwrite. Its chain is locked.
  void depart(Hand& hand, const NodeRef& leaving, Usage usage, RemovalCause cause) noexcept {
    if (cause == RemovalCause::erased) return;
    if (cause == RemovalCause::evicted) {
      ++hand.notes.evictions;
      hand.soonest_deadline = std::min(hand.soonest_deadline, deadline_of(*leaving.node));
    }
    write_ghost(hand);
    hand.departed = learner_.ghosts().place_of(leaving.node->hash);
    hand.departed_usage = usage;
    hand.departed_at = learner_.now();
  }

  // Under a Pause, after the cache has shrunk or its limits have changed: gives back what is no longer
  // needed.
  void trim() noexcept { learner_.trim(room_.entries.used()); }

 private:
  static constexpr std::uint32_t kNomineesPerWindow = 16;  // so that the hand keeps moving

  // Most caches write one weight over and over.
  static unsigned size_of(Hand& hand, std::size_t weight) noexcept {
    if (std::exchange(hand.last_weight, weight) != weight) hand.last_size = size_class(weight);
    return hand.last_size;
  }

  static Nanos deadline_of(const Node& node) {
    const Nanos word = node.deadline.load(std::memory_order_relaxed);
    return word < 0 ? ~word : word;
  }

  static void write_ghost(Hand& hand) noexcept {
    if (hand.departed) std::exchange(hand.departed, {}).remember(hand.departed_usage, hand.departed_at);
  }

  unsigned level_on_return(Hand& hand, unsigned cell) noexcept {
    learner_.note_return(hand.notes, cell);
    return promoted_level(cell, static_cast<std::uint8_t>(hand.roll()));
  }

  // Spares a candidate that has been used since it was ranked.
  bool claim(const Candidate& candidate, Holding holding, Victim& victim) const noexcept {
    if (!victim.claim(core_.index, holding, candidate.chain, candidate.number, candidate.slot)) return false;
    if (victim.position().usage().load(std::memory_order_relaxed) == candidate.usage) return true;
    victim.release();
    return false;
  }

  void find_candidates(Hand& hand, Holding holding, Now& now) noexcept;
  void scan(Hand& hand, unsigned share, bool per_byte, NodeNumber kept) const noexcept;
  void nominate(Hand& hand, const NodeRef& added, Usage usage) const noexcept;
  void prefer_expiring(Hand& hand, Holding holding, Nanos now, Nanos soon) const noexcept;

  Core& core_;
  const Arena& arena_;
  const Room& room_;
  Learner learner_;
};

}  // namespace mayfly::detail
