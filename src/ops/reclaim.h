// Destroying removed entries. All of this runs destructors, so none of it may be called inside a Pass.
#pragma once

#include "engine.h"

namespace mayfly::detail {

// Destroys the thread's retired entries that no reader holds, and keeps their nodes for its next writes.
void reclaim(Engine& engine, Local& local) noexcept;

// Destroys every thread's retired entries, or leaves them to their last handle, and returns a bounded amount
// of memory to the system. True if there is more to return.
bool reclaim_everywhere(Engine& engine, Local& local);

// Drops the cache's references to nodes that no hazard slot needs, and returns the dead to the arena in
// batches.
class Disposal {
 public:
  explicit Disposal(Arena& arena) : arena_(arena) {}
  Disposal(const Disposal&) = delete;
  Disposal& operator=(const Disposal&) = delete;
  ~Disposal() { arena_.give_back(dead_); }

  void drop(NodeNumber number) noexcept {
    constexpr std::uint32_t kBatch = 256;
    const NodeRef ref(arena_, number);
    if (!Arena::drop_reference(*ref.node)) return;
    arena_.destroy(ref);
    dead_.push(ref.place());
    if (dead_.size() == kBatch) arena_.give_back(dead_);
  }

 private:
  Arena& arena_;
  NodeList dead_;
};

}  // namespace mayfly::detail
