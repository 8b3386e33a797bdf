// The default eviction policy: among the entries under a moving hand, the least used goes first.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "evict/room.h"
#include "evict/victim.h"
#include "mayfly/detail/evict/usage.h"
#include "now.h"
#include "store/arena.h"

namespace mayfly::detail {

class Adaptive {
 public:
  // One thread's share of the policy.
  struct Hand {
    explicit Hand(std::uint64_t seed) : position(static_cast<std::uint32_t>(seed)) {}

    std::uint32_t position;
    std::size_t insertions = 0;
  };

  Adaptive(Core& core, const Arena& arena, const Room& room) : core_(core), arena_(arena), room_(room) {}

  // Before a write locks anything, inside its Pass. This is the place to allocate, since it may throw.
  void prepare(Hand& /*hand*/, std::uint32_t /*hash*/) {}

  // A key that was not in the cache has its room and is about to be linked. Its chain is locked.
  Usage admit(Hand& hand, const NodeRef& /*added*/) noexcept {
    const std::uint32_t tick = core_.tick.load(std::memory_order_relaxed);
    if (++hand.insertions > room_.entries.used() / 16) {
      hand.insertions = 0;
      core_.tick.store((tick + 1) & kTickMask, std::memory_order_relaxed);
    }
    return static_cast<Usage>(tick);
  }

  // A hit or overwrite, in another tick than the entry's last. A hit holds no lock and no Pass.
  void touch(Hand& /*hand*/, std::atomic<Usage>& usage, std::uint32_t /*hash*/) noexcept {
    const unsigned count = std::min(3U, (unsigned{usage.load(std::memory_order_relaxed)} >> kTickBits) + 1);
    usage.store(static_cast<Usage>(count << kTickBits | core_.tick.load(std::memory_order_relaxed)),
                std::memory_order_relaxed);
  }

  // False if it found nothing that it could lock; the caller then lets go of everything and tries again.
  bool choose(Hand& hand, Holding holding, Now& /*now*/, Victim& victim) noexcept {
    const std::uint32_t chains = core_.index.extent().buckets();
    const std::uint32_t tick = core_.tick.load(std::memory_order_relaxed);
    std::uint32_t best_chain = 0;
    NodeNumber best = kNoNode;
    std::uint32_t best_age = 0;
    for (std::uint32_t seen = 0; seen < chains && (seen < 6 || best == kNoNode); ++seen) {
      const std::uint32_t id = hand.position++ % chains;
      for (const Bucket* bucket = &core_.index.buckets[id]; bucket; bucket = core_.index.after(*bucket)) {
        for (SlotSet slots = bucket->occupied(); slots; slots.drop_first()) {
          const Usage usage = bucket->usage[slots.first()].load(std::memory_order_relaxed);
          const std::uint32_t age = (((tick - tick_of(usage)) & kTickMask) + 1)
                                    << (6 - (2 * (usage >> kTickBits)));
          if (age <= best_age || bucket->number(slots.first()) == holding.kept) continue;
          best_age = age;
          best_chain = id;
          best = bucket->number(slots.first());
        }
      }
    }
    return victim.claim(core_.index, holding, best_chain, best);
  }

  // An entry is leaving, other than by an overwrite. Its chain is locked.
  void depart(Hand& /*hand*/, const NodeRef& /*leaving*/, Usage /*usage*/, RemovalCause /*cause*/) noexcept {}

  // Under a Pause, after the cache has shrunk or its limits have changed: give back what is no longer needed.
  void trim() noexcept {}

 private:
  Core& core_;
  [[maybe_unused]] const Arena& arena_;
  const Room& room_;
};

}  // namespace mayfly::detail
