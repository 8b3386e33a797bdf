// Lets each writer use its own state with no lock, and still lets cleanup reach that state.
//
// Every change to a cache's structure happens inside a Pass, which costs two plain stores. A Pause waits
// until no Pass is open, and holds new ones back. Neither nests, and neither is held while user code runs.
#pragma once

#include <atomic>

#include "sync/backoff.h"
#include "sync/mutex.h"
#include "sync/roster.h"

namespace mayfly::detail {

class Gate {
  friend class Pass;
  friend class Pause;

  std::atomic<bool> paused_{false};
  Mutex pause_mutex_;
};

class Pass {
 public:
  Pass(Gate& gate, Member& member) : member_(member) {
    member.is_writing.store(true, std::memory_order_relaxed);
    member.self.light_fence();
    if (gate.paused_.load()) [[unlikely]] {  // pairs with ~Pause
      wait_out_pause(gate, member);
    }
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() { member_.is_writing.store(false, std::memory_order_release); }  // pairs with Pause

 private:
  [[gnu::noinline]] static void wait_out_pause(Gate& gate, Member& member) {
    member.is_writing.store(false, std::memory_order_release);
    const Lock lock(gate.pause_mutex_);
    member.is_writing.store(true, std::memory_order_relaxed);
  }

  Member& member_;
};

class Pause {
 public:
  Pause(Gate& gate, const Roster& roster, const Thread& caller) : gate_(gate), lock_(gate.pause_mutex_) {
    gate.paused_.store(true);
    roster.heavy_fence(&caller);
    for (const Member* member = roster.first(); member != nullptr; member = member->next_member) {
      for (Backoff backoff; member->is_writing.load();) backoff.wait();
    }
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { gate_.paused_.store(false); }

 private:
  Gate& gate_;
  Lock<Mutex> lock_;
};

}  // namespace mayfly::detail
