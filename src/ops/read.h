#pragma once

#include <cstdint>

#include "engine.h"
#include "mayfly/detail/read.h"

namespace mayfly::detail {

// A key's node, whether or not it is live or has a value.
struct Sighting {
  Pin pin;
  bool is_live = false;
  bool is_hit = false;  // live, with a value
};

// Does what a hit owes, but counts no miss.
Sighting look_up(Engine& engine, Local& local, const Probe& probe, Access access);

// Returns once the writer that holds the hash's chain, if any, has finished.
void await_writer(const Engine& engine, std::uint64_t hash);

// Pins a node for a writer that has its chain locked.
inline Pin pin_locked(const Engine& engine, Local& local, const NodeRef& ref) {
  for (std::size_t index = 0; index < ThreadRecord::kHandleSlots; ++index) {
    HazardSlot& slot = local.self.slots[index];
    if (!slot.is_free()) continue;
    // No fence: whoever reclaims the node has come after the lock, or is this thread.
    slot.held.store(engine.nodes->hazard_name(ref.number), std::memory_order_release);
    return {*engine.nodes, Claim::by_slot(ref.node, slot)};
  }
  return Pin::counted(*engine.nodes, ref.number);
}

// Matches the nodes that have the same key as `node`.
struct SameKey {
  bool operator()(const Node& other) const { return &other == &node || hooks.same_key(other, node); }

  const Hooks& hooks;
  const Node& node;
};

}  // namespace mayfly::detail
