#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "trace/detect.h"
#include "trace/summary.h"

namespace mayfly::trace {

// The requests of one file, with times that never go back. Counts what it leaves out in `summary`.
class FileReader {
 public:
  FileReader(const Source& source, const ReadOptions& options, Summary& summary);

  // Null at the end. The request lasts until the next call. Throws Error.
  const Request* next() {
    if (served_ == parsed_.requests.size() && !parse_next_line()) return nullptr;
    return &parsed_.requests[served_++];
  }

  [[nodiscard]] FileSummary describe() const;
  [[nodiscard]] bool has_times() const { return has_times_; }
  [[nodiscard]] bool has_sizes() const { return detected_.parser->has_sizes(); }
  [[nodiscard]] std::uint64_t bytes_consumed() const { return input_.source().bytes_consumed(); }

 private:
  bool parse_next_line();
  void put_in_order();
  [[nodiscard]] std::string at_row(std::string_view cause) const;
  void reject_row(std::string_view cause);
  void count_unapplied();
  void check_ending();
  [[nodiscard]] bool is_out_of_order() const;

  Input input_;
  Detected detected_;
  Summary& summary_;
  bool skip_bad_lines_;
  bool has_times_;
  std::size_t record_bytes_;

  ParsedLine parsed_;
  std::size_t served_ = 0;
  std::uint64_t row_start_ = 0;  // the line on which the current row began
  bool is_inside_row_ = false;

  std::chrono::nanoseconds latest_{0};
  std::uint64_t latest_line_ = 0;
  std::uint64_t timed_rows_ = 0;
  std::uint64_t steps_forward_ = 0;
  std::uint64_t late_rows_ = 0;
  std::uint64_t very_late_rows_ = 0;
  std::uint64_t first_late_line_ = 0;
  std::chrono::nanoseconds first_time_{0};
  std::chrono::duration<double> lateness_{0};  // of all rows together
};

}  // namespace mayfly::trace
