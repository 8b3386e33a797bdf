// The two ways a node holds its key. `view()` is what lookups compare; `get()` is what users' callbacks
// receive.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "mayfly/detail/store/footprint.h"

namespace mayfly::detail {

template <class Key>
class PlainKey {
 public:
  explicit PlainKey(const Key& key) : key_(key) {}
  explicit PlainKey(Key&& key) : key_(std::move(key)) {}

  [[nodiscard]] const Key& view() const { return key_; }
  [[nodiscard]] const Key& get() const { return key_; }
  [[nodiscard]] const Key& get(std::string& /*scratch*/) const { return key_; }
  [[nodiscard]] std::size_t heap() const { return heap_bytes(key_); }

 private:
  Key key_;
};

// A string key inside its node, if it is no longer than a UUID or so. That saves an allocation on each write
// and a cache miss on each hit.
class TextKey {
 public:
  static constexpr std::size_t kInlineBytes = 39;

  explicit TextKey(std::string_view text) {
    if (text.size() <= kInlineBytes) {
      inline_size_ = static_cast<std::uint8_t>(text.size());
      text.copy(bytes_.data(), text.size());
    } else {
      new (bytes_.data()) std::string(text);
    }
  }
  TextKey(const TextKey&) = delete;
  TextKey& operator=(const TextKey&) = delete;
  ~TextKey() {
    if (is_long()) long_text().~basic_string();
  }

  [[nodiscard]] std::string_view view() const {
    return is_long() ? long_text() : std::string_view(bytes_.data(), inline_size_);
  }
  [[nodiscard, gnu::always_inline]] bool equals(std::string_view text) const {
    // From one stretch to two, the first and the last cover the key, and need no call.
    constexpr std::size_t kStretch = 16;
    if (text.size() - kStretch > kStretch) return view() == text;
    const std::size_t last = text.size() - kStretch;
    return text.size() == inline_size_ && std::memcmp(bytes_.data(), text.data(), kStretch) == 0 &&
           std::memcmp(bytes_.data() + last, text.data() + last, kStretch) == 0;
  }
  [[nodiscard]] std::string get() const { return std::string(view()); }
  // Allocates nothing if `scratch` has room for kInlineBytes.
  [[nodiscard]] const std::string& get(std::string& scratch) const {
    return is_long() ? long_text() : scratch.assign(bytes_.data(), inline_size_);
  }
  [[nodiscard]] std::size_t heap() const { return is_long() ? heap_bytes(long_text()) : 0; }

 private:
  static constexpr std::uint8_t kLong = 255;
  static_assert(sizeof(std::string) <= kInlineBytes);

  [[nodiscard]] bool is_long() const { return inline_size_ == kLong; }
  [[nodiscard]] const std::string& long_text() const {
    return *std::launder(reinterpret_cast<const std::string*>(bytes_.data()));
  }

  alignas(std::string) std::array<char, kInlineBytes> bytes_;
  std::uint8_t inline_size_ = kLong;
};

}  // namespace mayfly::detail
