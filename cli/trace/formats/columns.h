#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/options.h"

namespace mayfly::trace {

using Row = std::vector<std::string>;

// Where a table keeps each part of a request, counted from 0.
struct Columns {
  std::size_t key = 0;
  std::optional<std::size_t> time{};
  std::optional<std::size_t> date{};  // if `time` holds only the time of day
  std::optional<std::size_t> size{};
  std::optional<std::size_t> op{};
  std::optional<std::size_t> ttl{};

  // From headings such as "time_ms" and "Size (KiB)".
  std::optional<std::chrono::nanoseconds> time_unit{};
  std::chrono::nanoseconds ttl_unit = std::chrono::seconds(1);
  std::uint64_t size_unit = 1;
};

// Whether `row` reads as a header with a key column.
bool is_header(const Row& row, const ColumnNames& names);

// For a table without a header, pass one of empty cells. Throws BadText if a named column is missing, or if
// two could be meant.
Columns find_columns(const Row& header, const ColumnNames& names);

}  // namespace mayfly::trace
