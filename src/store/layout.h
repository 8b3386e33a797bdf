// Where a node's optional fields are. Each is one word, counted back from the Node:
//
//   [policy state][policy deadline][error][idle][limit][weight][refresh time][LRU links][Node]
//
// The last two are in every node of a cache that uses them. The others follow the node's Shape.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "mayfly/detail/expire/lifetime_policy.h"
#include "mayfly/detail/failure.h"
#include "mayfly/detail/store/entry.h"
#include "mayfly/detail/store/node.h"

namespace mayfly::detail {

// A node with what its number says about it.
struct NodeRef {
  NodeRef() = default;
  NodeRef(Node* its_node, NodeNumber its_number, Shape its_shape)
      : node(its_node), number(its_number), shape(its_shape) {}
  NodeRef(const NodeMap& map, NodeNumber its_number)
      : node(map.node(its_number)), number(its_number), shape(map.shape(its_number)) {}

  [[nodiscard]] NodePlace place() const { return {.node = node, .number = number}; }
  [[nodiscard]] bool has(Shape flags) const { return (shape & flags) == flags; }
  [[nodiscard]] bool has_value() const { return !has(kNoValue); }

  Node* node = nullptr;
  NodeNumber number = kNoNode;
  Shape shape = 0;
};

struct LruLinks {
  NodeNumber newer;
  NodeNumber older;
};

class Layout {
 public:
  struct Features {
    bool lru_links = false;
    bool refresh_time = false;
    std::size_t policy_words = 0;
  };

  Layout(const EntryType& type, Features features) : type_(type), features_(features) {
    const unsigned common = unsigned{features.lru_links} + unsigned{features.refresh_time};
    for (unsigned shape = 0; shape < kShapes; ++shape) {
      const bool has_policy = (shape & kHasPolicy) != 0;
      const bool has_policy_deadline = has_policy && (shape & kHasIdle) != 0;
      const std::size_t words = common + static_cast<unsigned>(std::popcount(shape & ~unsigned{kHasPolicy})) +
                                unsigned{has_policy_deadline} + (has_policy ? features.policy_words : 0);
      words_[shape] = static_cast<std::uint8_t>(words);
      footprints_[shape] = stride(static_cast<Shape>(shape)) + kShareOfTables;
    }
  }

  [[nodiscard]] const EntryType& type() const { return type_; }
  [[nodiscard]] const Features& features() const { return features_; }

  [[nodiscard]] std::size_t prefix(Shape shape) const { return aligned(words_[shape] * kWord); }
  [[nodiscard]] std::size_t stride(Shape shape) const {
    return prefix(shape) + ((shape & kNoValue) != 0 ? aligned(type_.key_only_size) : type_.size);
  }

  // What an entry costs the cache, apart from any heap that its key and value own.
  [[nodiscard]] std::size_t footprint(Shape shape) const { return footprints_[shape]; }
  [[nodiscard]] std::size_t weight(const NodeRef& ref) const {
    return ref.has(kHasWeight) ? stored_weight(ref) : footprint(ref.shape);
  }

  static LruLinks& links(Node* node) { return word<LruLinks>(node, 1); }
  [[nodiscard]] std::uint8_t refresh_word() const { return words_[0]; }
  [[nodiscard]] std::atomic<Nanos>& refresh_time(const NodeRef& ref) const {
    return word<std::atomic<Nanos>>(ref.node, words_[0]);
  }
  [[nodiscard]] std::size_t& stored_weight(const NodeRef& ref) const {
    return field<std::size_t>(ref, kHasWeight);
  }
  [[nodiscard]] std::atomic<Nanos>& limit(const NodeRef& ref) const {
    return field<std::atomic<Nanos>>(ref, kHasLimit);
  }
  [[nodiscard]] Nanos& idle(const NodeRef& ref) const { return field<Nanos>(ref, kHasIdle); }
  // Owned; null for "not found".
  [[nodiscard]] Failure*& error(const NodeRef& ref) const { return field<Failure*>(ref, kNoValue); }
  // Only where an idle time shares the node's deadline with the policy.
  [[nodiscard]] std::atomic<Nanos>& policy_deadline(const NodeRef& ref) const {
    return field<std::atomic<Nanos>>(ref, kHasPolicy);
  }
  [[nodiscard]] PolicyWord* policy_state(const NodeRef& ref) const {
    return &word<PolicyWord>(ref.node, words_[ref.shape]);
  }

 private:
  static constexpr std::size_t kWord = 8;
  static constexpr std::size_t kShareOfTables = 28;  // of the index, the expiry hints and eviction's history

  [[nodiscard]] std::size_t aligned(std::size_t size) const {
    return (size + type_.alignment - 1) & ~(type_.alignment - 1);
  }

  template <class Field>
  static Field& word(Node* node, std::size_t words_back) {
    return *reinterpret_cast<Field*>(reinterpret_cast<std::byte*>(node) - (words_back * kWord));
  }

  template <class Field>
  [[nodiscard]] Field& field(const NodeRef& ref, Shape flag) const {
    return word<Field>(ref.node, words_[ref.shape & (flag - 1U)] + 1U);
  }

  EntryType type_;
  Features features_;
  std::array<std::uint8_t, kShapes> words_{};
  std::array<std::size_t, kShapes> footprints_{};
};

}  // namespace mayfly::detail
