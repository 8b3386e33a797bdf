// Finds a table's separator and header among the first lines of a file.
#include <map>

#include "trace/error.h"
#include "trace/formats/row_splitter.h"
#include "trace/formats/table.h"
#include "trace/text.h"

namespace mayfly::trace {
namespace {

using Lines = std::span<const std::string_view>;

constexpr std::string_view kSeparators = ",\t;| ";
constexpr char kNoSeparator = '\x1f';
constexpr std::size_t kMaxTitleLines = 20;

// One row for each line. It is empty where a line does not end a row.
std::vector<Row> split(Lines lines, char separator) {
  std::vector<Row> rows;
  for (const std::string_view line : lines) {
    Row& row = rows.emplace_back();
    RowSplitter splitter(separator);
    try {
      if (!splitter.add_line(separator == ' ' ? trim(line) : line)) continue;
    } catch (const BadText&) {
      continue;
    }
    for (std::size_t cell = 0; cell < splitter.size(); ++cell) row.emplace_back(splitter[cell]);
  }
  return rows;
}

// The number of cells that more than half of `rows` have, or 0.
std::size_t usual_width(std::span<const Row> rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Row& row : rows) {
    if (2 * ++counts[row.size()] > rows.size()) return row.size();
  }
  return 0;
}

std::optional<TableLayout> find_header(Lines lines, char separator, const ColumnNames& names) {
  const std::vector<Row> rows = split(lines, separator);
  for (std::size_t at = 0; at < std::min(rows.size(), kMaxTitleLines); ++at) {
    if (rows[at].size() < 2 || !is_header(rows[at], names)) continue;
    // A title may look like a header, but the rows below it do not fit it.
    const auto below = std::span(rows).subspan(at + 1);
    const bool is_fitted =
        std::ranges::any_of(below, [&](const Row& row) { return row.size() == rows[at].size(); });
    const bool is_certain = at == 0 && separator != ' ' && (below.empty() || !is_header(below[0], names));
    if (separator == ' ' ? usual_width(below) == rows[at].size() : is_fitted || is_certain) {
      return TableLayout{.separator = separator,
                         .title_lines = at,
                         .header = rows[at],
                         .first_rows = {below.begin(), below.end()}};
    }
  }
  return std::nullopt;
}

// A list of keys under a heading such as "url".
std::optional<TableLayout> find_single_column(Lines lines, const ColumnNames& names) {
  const std::vector<Row> rows = split(lines.first(std::min(lines.size(), kMaxTitleLines)), kNoSeparator);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const auto is_wordy = [](char c) { return is_letter(c) || contains("_ \"", c); };
    const bool is_heading = !names.key.empty() || std::ranges::all_of(trim(lines[at]), is_wordy);
    if (is_heading && rows[at].size() == 1 && is_header(rows[at], names)) {
      return TableLayout{.separator = kNoSeparator, .title_lines = at, .header = rows[at]};
    }
    if (!contains(trim(lines[at]), ' ')) break;  // no title
  }
  return std::nullopt;
}

}  // namespace

std::optional<TableLayout> find_table(Lines lines, const ColumnNames& names) {
  for (const char separator : kSeparators) {
    if (auto layout = find_header(lines, separator, names)) return layout;
  }
  if (!is_digits(names.key)) return find_single_column(lines, names);
  for (const char separator : kSeparators) {
    std::vector<Row> rows = split(lines, separator);
    const std::size_t width = usual_width(rows);
    if (width > 1)
      return TableLayout{.separator = separator, .header = Row(width), .first_rows = std::move(rows)};
  }
  return TableLayout{.separator = kNoSeparator, .header = Row(1)};
}

Row find_any_header(Lines lines) {
  const std::optional<TableLayout> layout = find_table(lines, {.key = "1"});
  if (!layout) return {};
  if (layout->header != Row(layout->header.size())) return layout->header;
  const auto has_digit = [](std::string_view line) { return std::ranges::any_of(line, is_digit); };
  const bool is_words_above_data = layout->first_rows.size() > 1 && !has_digit(lines[0]) &&
                                   std::ranges::all_of(lines.subspan(1), has_digit);
  return is_words_above_data ? layout->first_rows[0] : Row();
}

bool has_columns(Lines lines) {
  const auto is_sentence = [](std::string_view line) { return std::ranges::count(trim(line), ' ') >= 3; };
  if (2 * static_cast<std::size_t>(std::ranges::count_if(lines, is_sentence)) > lines.size()) return true;
  return std::ranges::any_of(kSeparators,
                             [&](char separator) { return usual_width(split(lines, separator)) > 1; });
}

}  // namespace mayfly::trace
