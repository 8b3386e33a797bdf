#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <utility>

#include "mayfly/detail/store/node.h"

namespace mayfly::detail {

// A stack of nodes that no other thread can reach, linked through their `hash` and `deadline`. It never
// allocates.
class NodeList {
 public:
  [[nodiscard]] bool empty() const { return top_.node == nullptr; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] NodePlace top() const { return top_; }

  void push(NodePlace place) {
    place.node->hash = top_.number;
    place.node->deadline.store(std::bit_cast<std::intptr_t>(top_.node), std::memory_order_relaxed);
    top_ = place;
    ++size_;
  }

  NodePlace pop() {
    const NodePlace popped = top_;
    const auto next = static_cast<std::intptr_t>(popped.node->deadline.load(std::memory_order_relaxed));
    top_ = {.node = std::bit_cast<Node*>(next), .number = popped.node->hash};
    --size_;
    return popped;
  }

 private:
  NodePlace top_;
  std::uint32_t size_ = 0;
};

}  // namespace mayfly::detail
