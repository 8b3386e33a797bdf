#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "mayfly/detail/mix.h"

namespace mayfly {

// The default `Hash` of a cache, seeded by that cache. It covers numbers, strings, whatever has a std::hash,
// and pairs, tuples, arrays and vectors of those.
struct SeededHash {};

namespace detail {

template <class Type, template <class...> class Template>
inline constexpr bool kIsA = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIsA<Template<Args...>, Template> = true;

template <class Type>
inline constexpr bool kIsArray = false;
template <class Element, std::size_t kSize>
inline constexpr bool kIsArray<std::array<Element, kSize>> = true;

class Hasher {
 public:
  explicit Hasher(std::uint64_t seed);

  [[nodiscard]] std::uint64_t word(std::uint64_t value) const { return mix(value ^ secret_[0]); }
  [[nodiscard]] std::uint64_t bytes(const void* data, std::size_t size) const;

  template <class Key>
  std::uint64_t operator()(const Key& key) const {
    if constexpr (std::is_integral_v<Key> && sizeof(Key) <= sizeof(std::uint64_t)) {
      return word(static_cast<std::uint64_t>(key));
    } else if constexpr (kIsA<Key, std::basic_string> || kIsA<Key, std::basic_string_view>) {
      return bytes(key.data(), key.size() * sizeof(typename Key::value_type));
    } else if constexpr (std::is_default_constructible_v<std::hash<Key>>) {
      return word(std::hash<Key>{}(key));
    } else if constexpr (kIsA<Key, std::vector> || kIsArray<Key>) {
      return sequence(key);
    } else {
      static_assert(kIsA<Key, std::pair> || kIsA<Key, std::tuple>,
                    "mayfly: specialise std::hash for this Key, or pass a Hash as Cache's third argument");
      std::uint64_t hash = 0;
      std::apply([&](const auto&... parts) { ((hash = word(hash) + (*this)(parts)), ...); }, key);
      return hash;
    }
  }

 private:
  [[nodiscard]] std::uint64_t long_bytes(const void* data, std::size_t size) const;

  template <class Sequence>
  [[nodiscard]] std::uint64_t sequence(const Sequence& elements) const {
    using Element = typename Sequence::value_type;
    if constexpr (std::is_integral_v<Element> || std::same_as<Element, std::byte>) {
      return bytes(elements.data(), elements.size() * sizeof(Element));
    } else {
      std::uint64_t hash = 0;
      for (const Element& element : elements) hash = word(hash) + (*this)(element);
      return hash;
    }
  }

  static constexpr std::size_t kSecretWords = 24;
  std::array<std::uint64_t, kSecretWords> secret_;
};

}  // namespace detail
}  // namespace mayfly
