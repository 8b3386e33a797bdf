#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace mayfly::trace {

enum class Format { keys, csv, access_log, redis_monitor, twitter, oracle_general, arc };

// In the order of Format.
inline constexpr std::array<std::string_view, 7> kFormatNames = {
    "keys", "csv", "access-log", "redis-monitor", "twitter", "oracle-general", "arc"};

constexpr std::string_view name_of(Format format) {
  return kFormatNames.at(static_cast<std::size_t>(format));
}

// Each is a header's name, a position counted from 1, or "none". An empty one is found by its usual names.
struct ColumnNames {
  std::string key{};
  std::string time{};
  std::string size{};
  std::string op{};
  std::string ttl{};

  bool operator==(const ColumnNames&) const = default;
};

struct ReadOptions {
  std::optional<Format> format{};  // detected if unset
  ColumnNames columns{};
  std::optional<std::chrono::nanoseconds> time_unit{};  // of numeric times
  std::string time_format{};                            // as for strptime
  bool skip_bad_lines = false;
};

}  // namespace mayfly::trace
