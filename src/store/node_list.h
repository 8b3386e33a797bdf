#pragma once

#include <cstdint>
#include <utility>

#include "mayfly/detail/store/node.h"

namespace mayfly::detail {

// A stack of nodes that no other thread can reach, linked through their `hash`. It never allocates.
class NodeList {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] NodeNumber top() const { return top_; }

  void push(Node& node, NodeNumber number) {
    node.hash = std::exchange(top_, number);
    ++size_;
  }
  void push(const NodeMap& map, NodeNumber number) { push(*map.node(number), number); }

  NodeNumber pop(const NodeMap& map) {
    --size_;
    return std::exchange(top_, map.node(top_)->hash);
  }

 private:
  NodeNumber top_ = kNoNode;
  std::uint32_t size_ = 0;
};

}  // namespace mayfly::detail
