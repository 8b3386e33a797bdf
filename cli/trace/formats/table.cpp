#include "trace/formats/table.h"

#include <fmt/core.h>

#include <array>

#include "trace/error.h"
#include "trace/formats/op_names.h"
#include "trace/formats/row_splitter.h"
#include "trace/text.h"
#include "trace/time_parser.h"
#include "trace/units.h"

namespace mayfly::trace {
namespace {

bool is_absent(std::string_view cell) {
  return cell.empty() || (!is_digit(cell[0]) && is_one_of(cell, "- -1 null none na n/a nan"));
}

// Whether the time of day beside the date is spelled as in 093000.
bool is_compact_clock(std::span<const Row> rows, const Columns& columns) {
  constexpr std::size_t kClockDigits = 6;
  return !rows.empty() && std::ranges::all_of(rows, [&](const Row& row) {
    const std::size_t time = *columns.time;
    return time >= row.size() || row[time].empty() ||
           (row[time].size() == kClockDigits && is_digits(row[time]));
  });
}

class TableParser final : public Parser {
 public:
  TableParser(const TableLayout& layout, const ReadOptions& options)
      : layout_(layout),
        columns_(find_columns(layout.header, layout.first_rows, options.columns)),
        titles_left_(layout.title_lines),
        row_(layout.separator),
        times_(options.time_unit ? options.time_unit : columns_.time_unit, options.time_format) {
    has_compact_clock_ = columns_.date && !options.time_unit && is_compact_clock(layout.first_rows, columns_);
    // A row may leave out empty cells at its end, but not one that a request needs.
    for (const auto column : {std::optional(columns_.key), columns_.time, columns_.size, columns_.op}) {
      if (column) fewest_cells_ = std::max(fewest_cells_, *column + 1);
    }
  }

  void parse(std::string_view line, ParsedLine& out) override {
    if (titles_left_ > 0) {
      --titles_left_;
      return;
    }
    if (!row_.add_line(line) || is_blank_from(0) || is_header_row()) return;
    if (row_.size() < fewest_cells_ || !is_blank_from(layout_.header.size())) {
      if (line.starts_with('#')) return;
      throw BadText(fmt::format("expected {} columns, found {}", layout_.header.size(), row_.size()));
    }

    Request request{.key = row_[columns_.key]};
    if (request.key.empty()) throw BadText("the key is empty");
    if (columns_.time) request.time = read(*columns_.time, [&](auto cell) { return parse_time(cell); });
    if (columns_.size && !is_absent(row_[*columns_.size])) {
      request.size = read(*columns_.size, [&](auto cell) { return parse_bytes(cell, columns_.size_unit); });
    }
    if (columns_.ttl && !is_absent(row_[*columns_.ttl])) {
      request.ttl = read(*columns_.ttl, [&](auto cell) { return parse_duration(cell, columns_.ttl_unit); });
    }
    const std::optional<Op> op = columns_.op ? read(*columns_.op, parse_op) : Op::get;
    out.is_ignored = !op;
    if (!op) return;
    request.op = *op;
    out.requests.push_back(request);
  }

  [[nodiscard]] bool has_times() const override { return columns_.time.has_value(); }
  [[nodiscard]] bool has_sizes() const override { return columns_.size.has_value(); }
  [[nodiscard]] bool is_inside_row() const override { return row_.is_inside_row(); }

  [[nodiscard]] std::string details() const override {
    std::string text = "key from " + describe(columns_.key);
    if (columns_.time) text += ", time from " + describe(*columns_.time);
    if (columns_.size) text += ", size from " + describe(*columns_.size);
    if (columns_.op) text += ", op from " + describe(*columns_.op);
    if (columns_.ttl) text += ", ttl from " + describe(*columns_.ttl);
    if (const Row unused = unused_columns(); !unused.empty()) text += "; not used: " + list_headings(unused);
    if (layout_.title_lines > 0) text += fmt::format("; title lines: {}", layout_.title_lines);
    return text;
  }

  [[nodiscard]] Row unused_columns() const override {
    const std::array used = {
        std::optional(columns_.key), columns_.time, columns_.date, columns_.size, columns_.op, columns_.ttl};
    Row unused;
    for (std::size_t column = 0; column < layout_.header.size(); ++column) {
      if (!layout_.header[column].empty() && std::ranges::count(used, std::optional(column)) == 0)
        unused.push_back(layout_.header[column]);
    }
    return unused;
  }

 private:
  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> read(std::size_t column, Parse parse_cell) {
    try {
      return parse_cell(row_[column]);
    } catch (const AmbiguousText&) {
      throw;  // it quotes the cell
    } catch (const BadText& bad) {
      throw BadText(fmt::format("{}: {}", describe(column), bad.what()));
    }
  }

  std::chrono::nanoseconds parse_time(std::string_view cell) {
    const bool is_time_of_day = columns_.date && (contains(cell.substr(0, 3), ':') || has_compact_clock_);
    return times_.parse(is_time_of_day ? joined_.assign(row_[*columns_.date]).append(" ").append(cell)
                                       : cell);
  }

  [[nodiscard]] bool is_blank_from(std::size_t column) const {
    while (column < row_.size() && row_[column].empty()) ++column;
    return column >= row_.size();
  }

  // It comes again wherever files were joined.
  [[nodiscard]] bool is_header_row() const {
    for (std::size_t column = 0; column < layout_.header.size(); ++column) {
      if (row_[column] != layout_.header[column]) return false;
    }
    return true;
  }

  [[nodiscard]] std::string describe(std::size_t column) const {
    const std::string& heading = layout_.header[column];
    return heading.empty() ? fmt::format("column {}", column + 1) : fmt::format("column '{}'", heading);
  }

  TableLayout layout_;
  Columns columns_;
  std::size_t titles_left_;
  std::size_t fewest_cells_ = 0;
  bool has_compact_clock_ = false;
  RowSplitter row_;
  TimeParser times_;
  std::string joined_;
};

}  // namespace

std::unique_ptr<Parser> make_table_parser(const TableLayout& layout, const ReadOptions& options) {
  return std::make_unique<TableParser>(layout, options);
}

}  // namespace mayfly::trace
