// CSV and TSV files.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "trace/formats/columns.h"
#include "trace/formats/parser.h"
#include "trace/options.h"

namespace mayfly::trace {

struct TableLayout {
  char separator = ',';
  std::size_t title_lines = 0;    // above the table, blank ones aside
  Row header{};                   // of empty cells if the file has none
  std::vector<Row> first_rows{};  // below the header
};

// `lines` are the first of the file that are not blank.
std::optional<TableLayout> find_table(std::span<const std::string_view> lines, const ColumnNames& names);

// The headings of a table that has no key column, if its first row is surely not data.
Row find_any_header(std::span<const std::string_view> lines);

// Whether most of `lines` split into the same number of cells, as a list of keys would not.
bool has_columns(std::span<const std::string_view> lines);

// Throws BadText if the header does not fit the options.
std::unique_ptr<Parser> make_table_parser(const TableLayout& layout, const ReadOptions& options);

}  // namespace mayfly::trace
