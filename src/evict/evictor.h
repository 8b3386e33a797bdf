// Passes each event to the eviction policy that the cache was made with.
#pragma once

#include <atomic>
#include <cstdint>

#include "evict/adaptive.h"
#include "evict/lru.h"
#include "mayfly/options.h"

namespace mayfly::detail {

class Evictor {
 public:
  using Hand = Adaptive::Hand;

  Evictor(Eviction eviction, Core& core, const Arena& arena, const Room& room)
      : is_lru_(eviction == Eviction::lru), adaptive_(core, arena, room), lru_(core.index, arena) {
    if (is_lru_) core.tick.store(kReportEveryHit, std::memory_order_relaxed);
  }

  void prepare(Hand& hand, std::uint32_t hash) {
    if (!is_lru_) adaptive_.prepare(hand, hash);
  }

  Usage admit(Hand& hand, const NodeRef& added, std::size_t weight) {
    if (!is_lru_) return adaptive_.admit(hand, added, weight);
    lru_.add(added.number);
    return 0;
  }

  void touch(Hand& hand, std::atomic<Usage>& usage, NodeNumber number) {
    if (is_lru_) {
      lru_.touch(number);
    } else {
      adaptive_.touch(hand, usage);
    }
  }

  void replace(Hand& hand, std::atomic<Usage>& usage, const NodeRef& old, const NodeRef& added,
               std::size_t weight) {
    if (is_lru_) {
      lru_.remove(old.number);
      lru_.add(added.number);
    } else {
      adaptive_.replace(hand, usage, added, weight);
    }
  }

  bool choose(Hand& hand, Holding holding, Now& now, Victim& victim) {
    return is_lru_ ? lru_.choose(holding, victim) : adaptive_.choose(hand, holding, now, victim);
  }

  void depart(Hand& hand, const NodeRef& leaving, Usage usage, RemovalCause cause) {
    if (is_lru_) {
      lru_.remove(leaving.number);
    } else {
      adaptive_.depart(hand, leaving, usage, cause);
    }
  }

  void trim() {
    if (!is_lru_) adaptive_.trim();
  }

 private:
  const bool is_lru_;
  Adaptive adaptive_;
  Lru lru_;
};

}  // namespace mayfly::detail
