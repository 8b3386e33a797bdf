#include "trace/file_reader.h"

#include <fmt/core.h>

#include <utility>

#include "trace/error.h"
#include "trace/text.h"

namespace mayfly::trace {
namespace {

using namespace std::chrono_literals;

// Servers log a request when it ends and stamp it with its start, so some disorder is normal.
constexpr auto kVeryLate = 1min;
constexpr auto kTooLate = 1h;
constexpr std::size_t kSkipsListed = 5;

}  // namespace

FileReader::FileReader(const Source& source, const ReadOptions& options, Summary& summary)
    : input_(source),
      detected_(detect(input_, options)),
      summary_(summary),
      skip_bad_lines_(options.skip_bad_lines),
      has_times_(detected_.parser->has_times()),
      record_bytes_(detected_.parser->record_bytes()) {}

FileSummary FileReader::describe() const {
  return {.name = input_.source().name(),
          .format = detected_.format,
          .details = detected_.parser->details(),
          .unused_columns = detected_.parser->unused_columns()};
}

bool FileReader::parse_next_line() {
  Parser& parser = *detected_.parser;
  served_ = 0;
  do {
    parsed_.clear();
    const auto line = record_bytes_ > 0 ? input_.record(record_bytes_) : input_.line();
    if (!line) {
      check_ending();
      return false;
    }
    if (!is_inside_row_) row_start_ = input_.position();
    if (record_bytes_ == 0 && !is_inside_row_ && trim(*line).empty()) continue;
    try {
      parser.parse(*line, parsed_);
      if (!parsed_.requests.empty() && parsed_.requests[0].size > kMaxSize)
        throw BadText("the size is over 1 TiB");
      if (has_times_ && !parsed_.requests.empty()) put_in_order();
      summary_.ignored_lines += parsed_.is_ignored ? 1 : 0;
      if (!parsed_.unapplied.empty()) count_unapplied();
    } catch (const AmbiguousText& doubt) {
      throw Error(at_row(doubt.what()));
    } catch (const BadText& bad) {
      parsed_.clear();
      reject_row(bad.what());
    }
    is_inside_row_ = parsed_.requests.empty() && parser.is_inside_row();
  } while (parsed_.requests.empty());
  return true;
}

void FileReader::put_in_order() {
  const std::chrono::nanoseconds time = parsed_.requests.front().time;
  if (latest_ - time > kTooLate) {
    throw BadText(fmt::format("the time is over an hour before that of line {}; sort the log, oldest first",
                              latest_line_));
  }
  if (timed_rows_ == 0) first_time_ = time;
  if (time < latest_) {
    lateness_ += latest_ - time;
    if (late_rows_++ == 0) first_late_line_ = row_start_;
    if (latest_ - time > kVeryLate) ++very_late_rows_;
    summary_.late_requests += parsed_.requests.size();
    for (Request& request : parsed_.requests) request.time = latest_;
  } else {
    if (time > latest_ && timed_rows_ > 0) ++steps_forward_;
    latest_ = time;
    latest_line_ = row_start_;
  }
  ++timed_rows_;
}

std::string FileReader::at_row(std::string_view cause) const {
  return fmt::format("{}:{}{}: {}", input_.source().name(), record_bytes_ > 0 ? " record " : "", row_start_,
                     cause);
}

void FileReader::reject_row(std::string_view cause) {
  if (!skip_bad_lines_) throw BadLine(at_row(cause));
  summary_.skipped_lines += input_.position() - row_start_ + 1;
  if (summary_.first_skips.size() < kSkipsListed) summary_.first_skips.push_back(at_row(cause));
}

void FileReader::count_unapplied() {
  std::string command(parsed_.unapplied);
  std::ranges::transform(command, command.begin(), to_upper);
  ++summary_.unapplied_commands[command];
}

void FileReader::check_ending() {
  if (std::exchange(is_inside_row_, false)) reject_row("a quote is never closed");
  if (!is_out_of_order()) return;
  throw Error(fmt::format("{}:{}: {} of {} times are out of order; sort the log, oldest first{}",
                          input_.source().name(), first_late_line_, late_rows_, timed_rows_,
                          detected_.format == Format::csv ? ", or name another --time-column" : ""));
}

// With this much disorder the clock has stood still, and every lifetime would be wrong.
bool FileReader::is_out_of_order() const {
  constexpr std::uint64_t kFewRows = 2;
  if (late_rows_ <= kFewRows) return false;
  if (steps_forward_ == 0 || (very_late_rows_ > kFewRows && 4 * very_late_rows_ > timed_rows_)) return true;
  // On a busy server with a fine clock most rows are late, but by too little to matter.
  const auto mean_lateness = lateness_ / static_cast<double>(late_rows_);
  const bool is_slight = mean_lateness < 1s && 100 * mean_lateness < latest_ - first_time_;
  return 2 * late_rows_ > timed_rows_ && !is_slight;
}

}  // namespace mayfly::trace
