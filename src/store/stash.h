#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "store/arena.h"
#include "store/node_list.h"

namespace mayfly::detail {

// One thread's free nodes, so that a full cache reuses what it evicts without touching the arena.
class Stash {
 public:
  // One node of each shape is set aside for the thread alone, so that starting a write needs no Pass.
  NodeNumber take_ready(Shape shape) { return std::exchange(ready_[shape], kNoNode); }

  // The rest need the thread's Pass, or a Pause.

  NodeNumber take(Arena& arena, Shape shape) {
    if (free_[shape].empty()) {
      const std::size_t fitting = kRefillBytes / arena.layout().stride(shape);
      refill_ = std::min(2 * refill_, kLargestRefill);
      arena.take(shape, static_cast<std::uint32_t>(std::clamp<std::size_t>(fitting, 1, refill_)),
                 free_[shape]);
    }
    return free_[shape].pop(arena);
  }

  void make_ready(const Arena& arena, Shape shape) {
    if (ready_[shape] != kNoNode || free_[shape].empty()) return;
    ready_[shape] = free_[shape].pop(arena);
    __builtin_prefetch(arena.node(free_[shape].top()), 1);
  }

  void add(const NodeRef& ref) { free_[ref.shape].push(*ref.node, ref.number); }

  void shrink_to(Arena& arena, std::uint32_t kept) {
    for (NodeList& list : free_) {
      if (list.size() > kept) arena.give_back(list, kept);
    }
  }

  // Only by the thread itself, or when it can make no more calls.
  void empty(Arena& arena) {
    for (NodeNumber& number : ready_) {
      if (number != kNoNode) add(NodeRef(arena, std::exchange(number, kNoNode)));
    }
    shrink_to(arena, 0);
  }

 private:
  static constexpr std::size_t kRefillBytes = 8192;
  static constexpr std::uint32_t kLargestRefill = 64;

  std::array<NodeNumber, kShapes> ready_{};
  std::array<NodeList, kShapes> free_;
  std::uint32_t refill_ = 2;
};

}  // namespace mayfly::detail
