#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/options.h"

namespace mayfly::trace {

using Row = std::vector<std::string>;

// Where a table keeps each part of a request, counted from 0.
struct Columns {
  std::size_t key = 0;
  std::optional<std::size_t> time{};
  std::optional<std::size_t> date{};  // if `time` may hold only the time of day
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

// For a table without a header, pass one of empty cells. `rows` are the first below it, and settle what the
// headings leave open. Throws BadText if a named column is missing, or if two could be meant.
Columns find_columns(const Row& header, std::span<const Row> rows, const ColumnNames& names);

// "'time', 'url'".
std::string list_headings(const Row& headings);

}  // namespace mayfly::trace
