// The scope of one call into a cache. User code that the call owes runs when the scope ends, outside its
// locks.
#pragma once

#include "engine.h"

namespace mayfly::detail {

// Does the thread's errands. The outermost call may end the cache, if a callback has destroyed it.
void settle(Engine& engine, Local& local) noexcept;

inline void enter_call(Local& local) { ++local.depth; }

inline void leave_call(Engine& engine, Local& local) noexcept {
  if (local.errands) [[unlikely]] {
    settle(engine, local);
    if (local.depth == 1 && local.errands.take(Errand::end_cache)) {
      local.depth = 0;
      std::shared_ptr(engine.lifeline)->abandon();
      return;
    }
  }
  --local.depth;
}

struct Call {
  Call(Engine& its_engine, Local& its_local) : engine(its_engine), local(its_local) { enter_call(local); }
  explicit Call(Core& core) : Call(Engine::of(core), Engine::of(core).local()) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { leave_call(engine, local); }

  Engine& engine;
  Local& local;
};

// Marks a stretch in which the thread runs listeners or destructors.
class Settling {
 public:
  explicit Settling(Local& local) : local_(local), was_settling_(std::exchange(local.is_settling, true)) {
    local.callbacks.set();
    ++local.self.errands;
  }
  Settling(const Settling&) = delete;
  Settling& operator=(const Settling&) = delete;
  ~Settling() {
    --local_.self.errands;
    local_.is_settling = was_settling_;
    if (!was_settling_ && local_.unannounced.empty()) local_.callbacks.clear();
  }

 private:
  Local& local_;
  bool was_settling_;
};

}  // namespace mayfly::detail
