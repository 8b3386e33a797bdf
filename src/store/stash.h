#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "store/arena.h"
#include "store/node_list.h"

namespace mayfly::detail {

// One thread's free nodes, so that a full cache reuses what it evicts without touching the arena. Needs the
// thread's Pass, or a Pause.
class Stash {
 public:
  NodePlace take(Arena& arena, Shape shape) {
    if (free_[shape].empty()) {
      const std::size_t fitting = kRefillBytes / arena.layout().stride(shape);
      refill_ = std::min(2 * refill_, kLargestRefill);
      arena.take(shape, static_cast<std::uint32_t>(std::clamp<std::size_t>(fitting, 1, refill_)),
                 free_[shape]);
    }
    return take_if_any(arena, shape);
  }

  NodePlace take_if_any(const Arena& arena, Shape shape) {
    NodeList& list = free_[shape];
    if (list.empty()) return {};
    const NodePlace taken = list.pop();
    __builtin_prefetch(list.empty() ? taken.node : list.top().node, 1);
    arena.prepare({taken.node, taken.number, shape});
    return taken;
  }

  void add(NodePlace place, Shape shape) { free_[shape].push(place); }

  void shrink_to(Arena& arena, std::uint32_t kept) {
    for (NodeList& list : free_) {
      if (list.size() > kept) arena.give_back(list, kept);
    }
  }

 private:
  static constexpr std::size_t kRefillBytes = 8192;
  static constexpr std::uint32_t kLargestRefill = 64;

  std::array<NodeList, kShapes> free_;
  std::uint32_t refill_ = 2;
};

}  // namespace mayfly::detail
