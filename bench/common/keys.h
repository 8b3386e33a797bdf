#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

// Gives each rank its own key, with no order or pattern that a table could gain from.
constexpr std::uint64_t scramble(std::uint64_t rank) {
  const std::uint64_t spread = (rank + 1) * 0x9e37'79b9'7f4a'7c15;
  return (spread ^ (spread >> 32)) * 0xd6e8'feb8'6659'fd93;
}

// Independent draws of a rank below `keys`. The same arguments give the same draws.
std::vector<std::uint32_t> zipf_ranks(std::size_t keys, std::size_t draws);  // exponent 0.99
std::vector<std::uint32_t> uniform_ranks(std::size_t keys, std::size_t draws);

// An 8-byte key and an 8-byte value.
struct Numbers {
  using Key = std::uint64_t;
  using View = std::uint64_t;
  using Flat = std::uint64_t;
  using Value = std::uint64_t;

  static Flat key(std::uint64_t rank) { return scramble(rank); }
  static Value value(View key) { return key | 1; }
  static std::uint64_t look_at(Value value) { return value; }
  static std::string_view bytes(const View& key) { return {reinterpret_cast<const char*>(&key), sizeof key}; }
};

// A 24-byte string key and a 100-byte string value.
struct Text {
  using Key = std::string;
  using View = std::string_view;
  using Value = std::string;

  // Held without a pointer, so that reading the next key of a stream is no cache miss.
  struct Flat {
    std::array<char, 24> letters;
    operator View() const { return {letters.data(), letters.size()}; }
  };

  static constexpr std::size_t kValueBytes = 100;

  static Flat key(std::uint64_t rank);
  static Value value(View key) {
    Value text(kValueBytes, key.back());
    return text;
  }
  static std::uint64_t look_at(const Value& value) { return static_cast<unsigned char>(value.front()); }
  static std::string_view bytes(View key) { return key; }
};

template <class Kind>
std::vector<typename Kind::Flat> keys_of(const std::vector<std::uint32_t>& ranks) {
  std::vector<typename Kind::Flat> keys;
  keys.reserve(ranks.size());
  for (const std::uint32_t rank : ranks) keys.push_back(Kind::key(rank));
  return keys;
}

}  // namespace bench
