// The read path. Only the common cases are inline: a hit on the first tag match, and a miss in an unchained
// bucket.
#pragma once

#include <atomic>
#include <cstdint>

#include "mayfly/detail/core.h"
#include "mayfly/detail/evict/usage.h"
#include "mayfly/detail/store/pin.h"

namespace mayfly::detail {

enum class Access : std::uint8_t {
  peek,  // changes nothing
  get,
  load,  // like get, but a miss is left for the caller to count
};

// Handles every case; in src/ops/read.cpp with the three below.
Claim find_anywhere(Core& core, const Probe& probe, Access access);
// For a node whose deadline is near, past or movable. False unless it is a hit.
bool confirm_hit(Core& core, Reader& reader, NodeNumber number, std::uint64_t hash, Access access);
void report_hit(Core& core, Reader& reader, std::atomic<Usage>& usage, NodeNumber number, std::uint64_t hash);
void report_miss(Core& core, Reader& reader, std::uint64_t hash, bool found_expired);

inline void count_miss(Core& core, Reader& reader, std::uint64_t hash, bool found_expired) {
  if (core.reports_misses) [[unlikely]] {
    report_miss(core, reader, hash, found_expired);
  }
  reader.misses.add();
}

// Decides whether a pinned node with the right key is a hit, and if so does what the hit owes.
[[gnu::always_inline]] inline bool accept(Core& core, Reader& reader, Node& node, NodeNumber number,
                                          std::atomic<Usage>& usage, std::uint64_t hash, Access access) {
  const Nanos deadline = node.deadline.load(std::memory_order_relaxed);
  const bool plainly_live =
      deadline == kNever || (deadline > 0 && deadline > core.time.bounds(reader.time).latest);
  if (!plainly_live && !confirm_hit(core, reader, number, hash, access)) [[unlikely]] {
    return false;
  }
  if (access == Access::peek) return true;
  if (tick_of(usage.load(std::memory_order_relaxed)) != core.tick.load(std::memory_order_relaxed)) {
    report_hit(core, reader, usage, number, hash);
  }
  reader.hits.add();
  return true;
}

// Publishes the node in a bucket's slot. Returns kNoNode, with the hazard slot free, if a writer got there
// first.
[[gnu::always_inline]] inline NodeNumber protect(const NodeMap& nodes, ThreadRecord& thread,
                                                 HazardSlot& hazard, const Bucket& bucket, unsigned slot) {
  const NodeNumber number = bucket.number(slot);
  thread.publish(hazard, nodes.hazard_name(number));
  if (number != kNoNode && bucket.numbers[slot].load() == number) [[likely]] {
    return number;
  }
  hazard.release();
  return kNoNode;
}

inline void prefetch_node(const Core& core, std::uint64_t hash) {
  const Bucket& home = core.index.home_of(hash);
  if (const SlotSet slots = home.with_tag(tag_of(hash))) {
    __builtin_prefetch(core.nodes->node(home.number(slots.first())));
  }
}

// `matches` is small and copied, so that nothing is spilled to memory for the sake of the slow path.
template <Access kAccess, class Matches>
[[gnu::always_inline]] inline Pin find(Core& core, std::uint64_t hash, Matches matches) {
  NodeMap& nodes = *core.nodes;
  ThreadRecord& thread = *current_thread;
  HazardSlot& hazard = thread.slots[0];
  Reader& reader =
      *core.readers[thread.direct_index].load(std::memory_order_acquire);  // pairs with Engine::add_local

  if (reader.thread == &thread && hazard.is_free()) [[likely]] {
    const TableExtent extent = core.index.extent();
    Bucket& home = core.index.buckets[extent.bucket_of(hash)];
    const std::uint32_t version = home.version();
    if (const SlotSet candidates = home.with_tag(tag_of(hash))) [[likely]] {
      const unsigned slot = candidates.first();
      if (const NodeNumber number = protect(nodes, thread, hazard, home, slot); number != kNoNode)
          [[likely]] {
        Node* const node = nodes.node(number);
        if (node == nullptr) __builtin_unreachable();
        Pin pin(nodes, Claim::by_slot(node, hazard));
        if (matches(*node) && accept(core, reader, *node, number, home.usage[slot], hash, kAccess))
            [[likely]] {
          return {nodes, pin.detach()};
        }
      }
    } else if (home.next.load(std::memory_order_acquire) == 0 && home.version() == version &&
               core.index.extent() == extent) {
      if (kAccess == Access::get) count_miss(core, reader, hash, false);
      return {};
    }
  }
  const Matches spilled = matches;
  return {nodes, find_anywhere(core, {.hash = hash, .matches = spilled}, kAccess)};
}

}  // namespace mayfly::detail
