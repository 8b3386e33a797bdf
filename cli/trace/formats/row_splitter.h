#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

namespace mayfly::trace {

// Turns the lines of a CSV file into rows of cells, with libcsv.
class RowSplitter {
 public:
  explicit RowSplitter(char separator);
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter();

  // Whether `line` completes a row; a quoted cell may span lines. Throws BadText, and then starts afresh.
  bool add_line(std::string_view line);
  [[nodiscard]] bool is_inside_row() const { return is_inside_row_; }

  // Of the row just completed. A cell past its end is empty.
  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] std::string_view operator[](std::size_t index) const;

 private:
  bool feed(std::string_view text);
  [[noreturn]] void give_up(const char* cause);

  csv_parser parser_{};
  std::string cells_;
  std::vector<std::size_t> ends_;  // of each cell in `cells_`
  std::size_t row_bytes_ = 0;
  bool is_inside_row_ = false;
};

}  // namespace mayfly::trace
