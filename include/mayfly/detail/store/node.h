// Nodes, and how a 32-bit number leads to one.
//
// A node is [optional fields][Node][key][value]. Its Shape says which optional fields it has, so an entry
// pays only for the features that it uses. The key and value never change once the node is linked.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "mayfly/duration.h"

namespace mayfly::detail {

using NodeNumber = std::uint32_t;
inline constexpr NodeNumber kNoNode = 0;

struct Node {
  // The deadline, or its complement (a negative number) if a hit has more to do than compare it with the
  // time.
  std::atomic<Nanos> deadline{kNever};
  std::uint32_t hash = 0;  // the low half of the key's hash
  // One for the cache, until it reclaims the node, and one for each holder that has no hazard slot.
  std::atomic<std::uint32_t> references{1};
};

struct NodePlace {
  Node* node = nullptr;
  NodeNumber number = kNoNode;
};

// A set of the flags below.
using Shape = std::uint8_t;
inline constexpr Shape kHasWeight = 1;
inline constexpr Shape kHasLimit = 2;  // a maximum age, under which reads move the deadline
inline constexpr Shape kHasIdle = 4;
inline constexpr Shape kNoValue = 8;  // remembers "not found", or a loader's exception
inline constexpr Shape kHasPolicy = 16;
inline constexpr std::size_t kShapes = 32;

// The read-only side of a cache's node storage, which outlives the cache while handles remain.
class NodeMap {
 public:
  static constexpr unsigned kIndexBits = 24;
  static constexpr NodeNumber kIndexMask = (NodeNumber{1} << kIndexBits) - 1;
  static constexpr std::size_t kExtents = 256;

  // Relaxed: an extent is set up before any of its numbers is published, and a stale number is only
  // prefetched.
  [[nodiscard]] Node* node(NodeNumber number) const {
    const Extent& extent = extents_[number >> kIndexBits];
    return std::bit_cast<Node*>(extent.origin.load(std::memory_order_relaxed) +
                                (std::size_t{number} * extent.stride.load(std::memory_order_relaxed)));
  }
  // kNoNode leads to the map itself: prefetching an unmapped address would cost a page walk.
  void prefetch(NodeNumber number) const { __builtin_prefetch(node(number)); }
  [[nodiscard]] Shape shape(NodeNumber number) const { return extents_[number >> kIndexBits].shape; }

  // What a hazard slot holds for the node: unique across caches.
  [[nodiscard]] std::uint64_t hazard_name(NodeNumber number) const { return hazard_prefix_ | number; }

  // Drops a counted reference. The last one destroys the entry, and perhaps this map.
  void release(NodeNumber number) noexcept;
  // Frees a node that was never constructed.
  void deallocate(NodeNumber number) noexcept;

 protected:
  // A run of nodes of one shape.
  struct Extent {
    std::atomic<std::uintptr_t> origin{0};  // where node number 0 would be
    std::atomic<std::uint32_t> stride{0};
    Shape shape = 0;
  };

  explicit NodeMap(std::uint64_t hazard_prefix) : hazard_prefix_(hazard_prefix) {
    extents_[0].origin.store(std::bit_cast<std::uintptr_t>(this), std::memory_order_relaxed);
  }
  Extent& extent(std::size_t index) { return extents_[index]; }

 private:
  std::uint64_t hazard_prefix_;
  std::array<Extent, kExtents> extents_;
};

}  // namespace mayfly::detail
