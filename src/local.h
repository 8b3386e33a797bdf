// What one thread keeps in one cache, so that its calls write little that other threads read.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "evict/evictor.h"
#include "mayfly/detail/core.h"
#include "mayfly/detail/failure.h"
#include "mayfly/removal_cause.h"
#include "store/overflow_pool.h"
#include "store/stash.h"
#include "sync/roster.h"

namespace mayfly::detail {

// Work that a call finds under its locks, and does once it has left them.
enum class Errand : std::uint8_t { notify, reclaim, watch_deadline, ask_for_chores, ask_for_trim, end_cache };

class Errands {
 public:
  explicit operator bool() const { return bits_ != 0; }
  void add(Errand errand) { bits_ |= bit(errand); }
  bool take(Errand errand) { return (std::exchange(bits_, bits_ & ~bit(errand)) & bit(errand)) != 0; }

 private:
  static unsigned bit(Errand errand) { return 1U << static_cast<unsigned>(errand); }

  unsigned bits_ = 0;
};

// Tells cleanup() that a thread holds removed values whose callbacks have not finished. Odd while it does.
class CallbackMark {
 public:
  void set() { turns_.store(get() | 1, std::memory_order_release); }
  void clear() { turns_.store((get() + 1) & ~1U, std::memory_order_release); }
  [[nodiscard]] std::uint32_t get() const { return turns_.load(std::memory_order_acquire); }
  static bool is_set(std::uint32_t turns) { return (turns & 1) != 0; }

 private:
  std::atomic<std::uint32_t> turns_{0};
};

struct Removal {
  NodeNumber number;
  RemovalCause cause;
};

struct Local : Reader, Member {
  Local(Thread& owner, std::uint64_t seed) : Member(owner), random(seed), hand(random.next()) {
    thread = &owner;
  }

  // Inside the thread's own Pause, or when it can make no more calls.
  void give_back_nodes(Arena& arena) {
    if (ready.node != nullptr) stash.add(ready, arena.shape(ready.number));
    ready = {};
    stash.shrink_to(arena, 0);
  }

  // Only the thread itself uses these.
  unsigned depth = 0;  // of calls into this cache
  Errands errands;
  bool is_settling = false;
  std::uint8_t quick_loads = 0;  // how many more loads to time with the coarse clock
  std::uint64_t last_written = 0;
  Random random;
  Evictor::Hand hand;
  std::size_t removal_room = 0;  // how many more removals its lists can take without growing
  std::vector<Removal> unannounced;
  std::vector<NodeNumber> hazards;
  std::string key_scratch;
  // Keeps the exception that it last threw. The runtime's own count of it is invisible to ThreadSanitizer.
  Failure last_failure;

  // The thread uses these inside its Pass, and others under a Pause.
  std::vector<NodeNumber> retired;  // unlinked, but readers may still hold them; has room for `unannounced`
  // A retired entry is charged its weight, or more if it is light. Spending the budget starts a reclaim.
  std::ptrdiff_t retire_budget = 0;
  std::size_t least_charge = 1;
  SpareBuckets spare_buckets;
  Stash stash;

  // Any thread reads these.
  CallbackMark callbacks;
  Counter bytes;  // added less removed, while bytes have no limit
  Counter puts;
  Counter evicted;
  Counter expired;
  Counter listener_failures;
  Counter loads;
  Counter load_failures;
  Counter refreshes;
  Counter stale_hits;
  Counter load_nanos;
};

}  // namespace mayfly::detail
