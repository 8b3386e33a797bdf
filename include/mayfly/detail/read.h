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

// These three are in src/ops/read.cpp. The first handles every case.
Claim find_anywhere(Core& core, const Probe& probe, Access access);
// Decides whether a pinned node with the right key is a hit, and if so does what the hit owes. `latest` is
// what latest_time() has just said.
bool accept(Core& core, Reader& reader, NodeNumber number, std::atomic<Usage>& usage, Nanos latest,
            Access access);
void report_miss(Core& core, Reader& reader, std::uint64_t hash, bool found_expired);

inline void count_miss(Core& core, Reader& reader, std::uint64_t hash, bool found_expired) {
  if (core.reports_misses) [[unlikely]] {
    report_miss(core, reader, hash, found_expired);
  }
  reader.misses.add();
}

// A deadline after this has surely not come. Until the cache has had a deadline, it reads no clock.
[[gnu::always_inline]] inline Nanos latest_time(const Core& core, Reader& reader) {
  return core.has_deadlines.load(std::memory_order_relaxed) ? core.time.bounds(reader.time).latest
                                                            : kNever - 1;
}

// The same as accept(), and quicker for a hit that changes nothing in the entry.
template <Access kAccess>
[[gnu::always_inline]] inline bool accept_quickly(Core& core, Reader& reader, const Node& node,
                                                  NodeNumber number, std::atomic<Usage>& usage,
                                                  Nanos latest) {
  if (node.deadline.load(std::memory_order_relaxed) <= latest ||
      (kAccess != Access::peek && tick_of(usage.load(std::memory_order_relaxed)) !=
                                      core.tick.load(std::memory_order_relaxed))) [[unlikely]] {
    return accept(core, reader, number, usage, latest, kAccess);
  }
  if (kAccess != Access::peek) reader.hits.add();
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
  if (const SlotSet slots = home.first_with_tag(tag_of(hash)))
    core.nodes->prefetch(home.number(slots.first()));
}

// True only if the key is absent, as seen from a chain of one bucket.
[[gnu::always_inline]] inline bool is_plainly_absent(const Index& index, TableExtent extent,
                                                     const Bucket& home, std::uint64_t hash) {
  const std::uint32_t version = home.version();
  return home.next.load(std::memory_order_acquire) == 0 && !home.first_with_tag(tag_of(hash)) &&
         index.extent() == extent && home.version() == version;
}

// `matches` is small and copied, so that nothing is spilled to memory for the sake of the slow path.
template <Access kAccess, class Matches>
[[gnu::always_inline]] inline Pin find(Core& core, std::uint64_t hash, Matches matches) {
  ThreadRecord& thread = *current_thread;
  HazardSlot& hazard = thread.slots[0];
  if (Reader* const direct = core.direct_reader(thread); direct != nullptr && hazard.is_free()) [[likely]] {
    Reader& reader = *direct;
    const TableExtent extent = core.index.extent();
    Bucket& home = core.index.buckets[extent.bucket_of(hash)];
    __builtin_prefetch(&home);  // it arrives while the clock is read
    const Nanos latest = latest_time(core, reader);
    // The one key in 256 whose top byte is not its tag finds an empty slot or none, and goes the long way.
    if (const SlotSet candidates = home.first_with_tag(hash >> kTagShift)) [[likely]] {
      const unsigned slot = candidates.first();
      NodeMap& nodes = *core.nodes;
      if (const NodeNumber number = protect(nodes, thread, hazard, home, slot); number != kNoNode)
          [[likely]] {
        Node* const node = nodes.node(number);
        if (node == nullptr) __builtin_unreachable();
        Pin pin(nodes, Claim::by_slot(node, hazard));
        if (matches(*node) && accept_quickly<kAccess>(core, reader, *node, number, home.usage[slot], latest))
            [[likely]] {
          return {nodes, pin.detach()};
        }
      }
    } else if (is_plainly_absent(core.index, extent, home, hash)) {
      if (kAccess == Access::get) count_miss(core, reader, hash, false);
      return {};
    }
  }
  const Matches spilled = matches;
  return {*core.nodes, find_anywhere(core, {.hash = hash, .matches = spilled}, kAccess)};
}

}  // namespace mayfly::detail
