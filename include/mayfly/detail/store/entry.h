// The typed part of a node, and the description of it that the compiled operations work from.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "mayfly/detail/store/footprint.h"
#include "mayfly/detail/store/node.h"

namespace mayfly::detail {

struct EntryType {
  std::size_t size;
  std::size_t key_only_size;
  std::size_t alignment;
  void (*destroy)(Node&, bool has_value) noexcept;  // null if there is nothing to do
  bool is_measurable;                               // its footprint is known without a weigher
};

// A node without a value: a cached "not found", or the key of a load in flight.
template <class StoredKey>
struct KeyedNode : Node {
  template <class KeyArg>
  KeyedNode(std::in_place_t /*tag*/, KeyArg&& key_arg) : key(std::forward<KeyArg>(key_arg)) {}

  StoredKey key;
};

template <class KeyType, class StoredKey, class ValueType>
struct Entry : KeyedNode<StoredKey> {
  using Key = KeyType;
  using Value = ValueType;
  using Keyed = KeyedNode<StoredKey>;

  static constexpr bool kOwnsHeap =
      !std::is_trivially_destructible_v<StoredKey> || !std::is_trivially_destructible_v<Value>;
  static constexpr bool kIsMeasurable = is_measurable<Key>() && is_measurable<Value>();

  template <class KeyArg, class ValueArg>
  Entry(KeyArg&& key_arg, ValueArg&& value_arg)
      : Keyed(std::in_place, std::forward<KeyArg>(key_arg)), value(std::forward<ValueArg>(value_arg)) {}

  static const Entry& of(const Node& node) { return static_cast<const Entry&>(node); }
  static const StoredKey& key_of(const Node& node) { return static_cast<const Keyed&>(node).key; }

  static void destroy(Node& node, bool has_value) noexcept {
    if (has_value) {
      static_cast<Entry&>(node).~Entry();
    } else {
      static_cast<Keyed&>(node).~Keyed();
    }
  }

  static constexpr EntryType type() {
    return {.size = sizeof(Entry),
            .key_only_size = sizeof(Keyed),
            .alignment = alignof(Entry),
            .destroy = kOwnsHeap ? &destroy : nullptr,
            .is_measurable = kIsMeasurable};
  }

  Value value;
};

}  // namespace mayfly::detail
