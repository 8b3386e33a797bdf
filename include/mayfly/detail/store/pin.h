#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <utility>

#include "mayfly/detail/store/node.h"
#include "mayfly/detail/sync/hazard.h"

namespace mayfly::detail {

// A claim on a node, by a hazard slot or a counted reference. Two words, so that it is returned in registers.
struct Claim {
  static Claim by_slot(Node* node, HazardSlot& slot) {
    const Claim claim{.node = node, .token = std::bit_cast<std::uintptr_t>(&slot)};
    if (claim.is_counted()) __builtin_unreachable();
    return claim;
  }
  static Claim by_count(Node* node, NodeNumber number) {
    return {.node = node, .token = (std::uintptr_t{number} << 1) | 1};
  }

  [[nodiscard]] bool is_counted() const { return (token & 1) != 0; }
  [[nodiscard]] HazardSlot& slot() const { return *std::bit_cast<HazardSlot*>(token); }
  [[nodiscard]] NodeNumber number() const {
    return static_cast<NodeNumber>(is_counted() ? token >> 1 : slot().held.load(std::memory_order_relaxed));
  }

  Node* node = nullptr;
  std::uintptr_t token = 0;
};

// Owns a claim, and so keeps one node alive.
class Pin {
 public:
  Pin() = default;
  Pin(NodeMap& map, Claim claim) : claim_(claim), map_(&map) {}
  Pin(Pin&& other) noexcept : claim_(other.detach()), map_(other.map_) {}
  Pin& operator=(Pin&& other) noexcept {
    Pin previous(std::move(other));
    std::swap(claim_, previous.claim_);
    std::swap(map_, previous.map_);
    return *this;
  }
  [[gnu::always_inline]] ~Pin() {
    if (claim_.node == nullptr) return;
    if (claim_.is_counted()) [[unlikely]] {
      if (map_ == nullptr) __builtin_unreachable();  // or g++ may warn that it is
      map_->release(claim_.number());
    } else {
      claim_.slot().release();
    }
  }

  // Adds a counted reference to a node that the caller already keeps alive.
  static Pin counted(NodeMap& map, NodeNumber number) {
    Node* node = map.node(number);
    node->references.fetch_add(1, std::memory_order_relaxed);
    return {map, Claim::by_count(node, number)};
  }

  explicit operator bool() const { return claim_.node != nullptr; }
  [[nodiscard]] Node* node() const { return claim_.node; }
  [[nodiscard]] NodeNumber number() const { return *this ? claim_.number() : kNoNode; }
  [[nodiscard]] Pin share() const { return *this ? counted(*map_, number()) : Pin(); }
  [[nodiscard]] NodeMap& map() const { return *map_; }
  Claim detach() { return std::exchange(claim_, {}); }

 private:
  Claim claim_;
  NodeMap* map_ = nullptr;
};

}  // namespace mayfly::detail
