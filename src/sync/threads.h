// The records of the threads that use any cache. A record is never freed: handles that moved to other threads
// may still use its slots, and the next new thread takes it over, with its place in every cache.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "mayfly/detail/sync/hazard.h"
#include "sync/mutex.h"

namespace mayfly::detail {

class Threads;

// Whatever counts references to the nodes that hazard slots name.
class Keeper {
 public:
  virtual ~Keeper() = default;
  virtual void keep(std::uint64_t name) noexcept = 0;
  virtual void let_go(std::uint64_t name) noexcept = 0;  // may run a value's destructor
};

// A counted reference that stands in for a slot's hazard, once no cache will look at the slot again.
struct Custody {
  Threads* threads = nullptr;
  Keeper* keeper = nullptr;  // these two under the mutex of `threads`
  std::uint64_t name = 0;
};

struct Thread : ThreadRecord {
  Thread(Threads& owner, std::uint32_t position);

  Threads& threads;
  const std::uint32_t index;
  std::uint32_t fences = 0;
  unsigned errands = 0;               // how many caches are running listeners, destructors or loads on it
  std::atomic<bool> watched{false};   // a heavy fence relied on its fences since it last looked
  std::atomic<bool> vanished{false};  // it was left behind by a fork
  std::array<Custody, kSlots> custody;
  const std::atomic<Thread*>* awaited = nullptr;  // see Threads::begin_waiting
  Thread* next = nullptr;
  Thread* next_unused = nullptr;
};

// A cache keeps a reference to the instance that it was made with, so a second copy of the library in another
// shared object reaches the same records.
class Threads {
 public:
  static Threads& instance();

  Thread& current();
  [[nodiscard]] Thread* current_if_known() const noexcept;

  // How many forks lie between this process and the first.
  [[nodiscard]] std::uint32_t generation() const { return generation_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool can_interrupt() const { return can_interrupt_.load(); }

  // Makes the threads that `for_each` lists fence for themselves, and their stores so far visible.
  template <class ForEach>
  void require_fences(ForEach for_each) noexcept {
    const Lock lock(mutex_);
    bool any_plain = false;
    for_each([&](Thread& thread) { any_plain |= change(thread, Publishing::plain, Publishing::switching); });
    if (!any_plain) return;
    interrupt_all();
    for_each([](Thread& thread) { change(thread, Publishing::switching, Publishing::fenced); });
  }

  // Gives a slot that holds `name` a counted reference, to drop when it is released. After a run of these,
  // call publish_custody() and then settle() on each slot, in case its release came in between.
  void give_custody(HazardSlot& slot, std::uint64_t name, Keeper& keeper) noexcept;
  void publish_custody() noexcept;
  void end_custody(HazardSlot& slot) noexcept;

  // Records that `waiter` waits for whichever thread `leader` names. False if that closes a circle of waits.
  [[nodiscard]] bool begin_waiting(Thread& waiter, const std::atomic<Thread*>& leader);
  void end_waiting(Thread& waiter);

  static bool change(Thread& thread, Publishing from, Publishing to) {
    return thread.publishing.compare_exchange_strong(from, to);
  }

 private:
  Threads();
  static void on_thread_exit(void* record);
  static void before_fork();
  static void after_fork_in_parent();
  static void after_fork_in_child();
  void interrupt_all() noexcept MAYFLY_REQUIRES(mutex_);

  pthread_key_t key_{};
  std::atomic<bool> can_interrupt_;
  std::atomic<std::uint32_t> generation_{0};
  Mutex mutex_;
  Thread* all_ MAYFLY_GUARDED_BY(mutex_) = nullptr;
  Thread* unused_ MAYFLY_GUARDED_BY(mutex_) = nullptr;
};

// ThreadSanitizer runs a fence but learns nothing from it. No access to plain memory relies on one: each is
// also ordered by an acquire and a release.
inline void full_fence() {
#if defined(__SANITIZE_THREAD__) && !defined(__clang__)
  __sync_synchronize();  // GCC refuses the standard spelling here
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace mayfly::detail
