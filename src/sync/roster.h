// The threads that have used one cache, and the reclaimer's half of hazard pointers.
//
// A reader stores a node's name in a slot, runs a light fence, and checks that the node is still linked. A
// reclaimer unlinks the node, runs a heavy fence, and reads the slots. So the reader sees the unlinking, or
// the reclaimer sees the name.
//
// A light fence is free while its thread is `plain`; the heavy fence must then interrupt that thread, which
// is dear. So it also switches the thread to real fences, and the thread switches back once reclaimers go
// quiet.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "mayfly/detail/function_ref.h"
#include "sync/threads.h"

namespace mayfly::detail {

struct Member {
  explicit Member(Thread& owner) : self(owner) {}

  Thread& self;
  Member* next_member = nullptr;
  std::atomic<bool> is_writing{false};  // see gate.h
};

class Roster {
 public:
  explicit Roster(Threads& threads) : threads_(threads) {}

  [[nodiscard]] Threads& threads() const { return threads_; }
  [[nodiscard]] std::size_t size() const { return size_.load(std::memory_order_relaxed); }
  [[nodiscard]] Member* first() const { return first_.load(); }

  // One at a time. A heavy fence that misses the new member came before all its loads.
  void add(Member& member) {
    member.next_member = first();
    first_.store(&member);
    size_.fetch_add(1);
  }

  void heavy_fence(const Thread* caller) const noexcept;

  // Calls `visit(slot, name)` for each slot in use, whichever cache it names.
  template <class Visit>
  void for_each_hazard(Visit visit) const {
    for (Member* member = first(); member != nullptr; member = member->next_member) {
      for (HazardSlot& slot : member->self.slots) {
        if (const std::uint64_t name = slot.held.load(); name != 0) visit(slot, name);
      }
    }
  }

  // Turns each hazard on a name that `is_leaving` into a counted reference. Needs a heavy fence first, and
  // may run destructors.
  void hand_over(Keeper& keeper, FunctionRef<bool(std::uint64_t)> is_leaving) const noexcept;

 private:
  Threads& threads_;
  std::atomic<Member*> first_{nullptr};
  std::atomic<std::size_t> size_{0};
};

}  // namespace mayfly::detail
