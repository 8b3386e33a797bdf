#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "simulate/event.h"

namespace mayfly::cli {

enum class Rule { none, learned, by_frequency, sliding, by_hit_rate, by_time_of_day, by_change_rate };

// In the order of Rule.
inline constexpr std::array<std::string_view, 7> kRuleNames = {
    "none", "learned", "by-frequency", "sliding", "by-hit-rate", "by-time-of-day", "by-change-rate"};

constexpr std::string_view name_of(Rule rule) { return kRuleNames.at(static_cast<std::size_t>(rule)); }

// A cache's options, as far as a log can test them. Whatever is unset keeps the library's default.
struct Setting {
  std::optional<std::uint64_t> max_entries{};
  std::optional<std::uint64_t> max_bytes{};
  bool is_lru = false;
  std::optional<Nanoseconds> ttl{};
  std::optional<Nanoseconds> idle_ttl{};
  double ttl_jitter = 0;

  Rule rule = Rule::none;
  std::optional<Nanoseconds> hit_worth{};
  std::optional<Nanoseconds> match_idle_ttl{};
  bool by_size = false;
  std::optional<Nanoseconds> sliding_base{};
  std::optional<double> stale_read_cost{};

  std::uint64_t entry_overhead = 0;  // bytes counted for each entry beside its size
  std::uint64_t seed = 1;

  [[nodiscard]] bool has_lifetimes() const { return ttl || idle_ttl || rule != Rule::none; }
};

}  // namespace mayfly::cli
