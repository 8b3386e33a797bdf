// The typed part of a node, and the description of it that the compiled operations work from.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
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
  void (*prefetch_heap)(const Node&) noexcept;      // of a node with a value; null if none is known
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

  static constexpr bool kHasBuffer = kIsA<Value, std::basic_string> ||
                                     (kIsA<Value, std::vector> && !std::is_same_v<Value, std::vector<bool>>);

  // Freeing a buffer reads the allocator's headers, on both sides of it, and the next value will fill it.
  static void prefetch_heap(const Node& node) noexcept {
    if constexpr (kHasBuffer) {
      const auto buffer = std::bit_cast<std::uintptr_t>(std::data(of(node).value));
      const std::size_t size = of(node).value.capacity() * sizeof(typename Value::value_type);
      __builtin_prefetch(std::bit_cast<const void*>(buffer - sizeof(void*)), 1);
      __builtin_prefetch(std::bit_cast<const void*>(buffer + (size / 2)), 1);
      __builtin_prefetch(std::bit_cast<const void*>(buffer + size), 1);
    }
  }

  static constexpr EntryType type() {
    return {.size = sizeof(Entry),
            .key_only_size = sizeof(Keyed),
            .alignment = alignof(Entry),
            .destroy = kOwnsHeap ? &destroy : nullptr,
            .prefetch_heap = kHasBuffer ? &prefetch_heap : nullptr,
            .is_measurable = kIsMeasurable};
  }

  Value value;
};

}  // namespace mayfly::detail
