// The heap memory that a key or value owns, for the types where that can be known.
#pragma once

#include <algorithm>
#include <climits>
#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "mayfly/hash.h"

namespace mayfly::detail {

// What a typical allocator spends on a request: a header word, in steps of 16 bytes.
constexpr std::size_t allocated_bytes(std::size_t requested) {
  constexpr std::size_t kStep = 16;
  if (requested == 0) return 0;
  return std::max(2 * kStep, (requested + sizeof(void*) + kStep - 1) / kStep * kStep);
}

template <class Type>
constexpr bool is_measurable() {
  if constexpr (kIsA<Type, std::vector>) {
    return is_measurable<typename Type::value_type>();
  } else if constexpr (kIsA<Type, std::pair>) {
    return is_measurable<typename Type::first_type>() && is_measurable<typename Type::second_type>();
  } else {
    return kIsA<Type, std::basic_string> || std::is_trivially_copyable_v<Type>;
  }
}

template <class Type>
std::size_t heap_bytes(const Type& object) {
  if constexpr (kIsA<Type, std::basic_string>) {
    const bool is_inline = object.capacity() <= Type().capacity();
    return is_inline ? 0 : allocated_bytes((object.capacity() + 1) * sizeof(typename Type::value_type));
  } else if constexpr (std::same_as<Type, std::vector<bool>>) {
    return allocated_bytes(object.capacity() / CHAR_BIT);
  } else if constexpr (kIsA<Type, std::vector>) {
    using Element = typename Type::value_type;
    std::size_t bytes = allocated_bytes(object.capacity() * sizeof(Element));
    if constexpr (!std::is_trivially_destructible_v<Element>) {
      for (const Element& element : object) bytes += heap_bytes(element);
    }
    return bytes;
  } else if constexpr (kIsA<Type, std::pair>) {
    return heap_bytes(object.first) + heap_bytes(object.second);
  } else {
    return 0;
  }
}

}  // namespace mayfly::detail
