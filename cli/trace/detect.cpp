#include "trace/detect.h"

#include <fmt/core.h>

#include <array>
#include <span>

#include "trace/error.h"
#include "trace/formats/table.h"
#include "trace/text.h"

namespace mayfly::trace {
namespace {

using Lines = std::span<const std::string_view>;

struct FixedFormat {
  Format format;
  std::unique_ptr<Parser> (*make_parser)();
};

constexpr auto kFixedFormats = std::to_array<FixedFormat>({{Format::access_log, make_access_log_parser},
                                                           {Format::redis_monitor, make_redis_monitor_parser},
                                                           {Format::twitter, make_twitter_parser},
                                                           {Format::arc, make_arc_parser}});

// The first lines that are not blank, and their numbers.
struct Opening {
  explicit Opening(Input& input) {
    constexpr std::size_t kLines = 60;
    std::string_view rest = input.preview();
    for (std::size_t number = 1; !rest.empty() && lines.size() < kLines; ++number) {
      const bool is_whole = contains(rest, input.line_end()) || input.is_all_in_preview();
      const std::string_view line = take_until(rest, input.line_end());
      if (trim(line).empty() || (!is_whole && !lines.empty())) continue;
      lines.push_back(line);
      numbers.push_back(number);
    }
  }

  std::vector<std::string_view> lines;
  std::vector<std::size_t> numbers;
};

bool has_table_options(const ReadOptions& options) {
  return options.columns != ColumnNames() || options.time_unit || !options.time_format.empty();
}

bool mostly_parses(Parser& parser, Lines lines) {
  ParsedLine parsed;
  const auto parses = [&](std::string_view line) {
    try {
      parsed.clear();
      parser.parse(line, parsed);
      return parsed.is_ignored || !parsed.requests.empty();
    } catch (const BadText&) {
      return false;
    }
  };
  return 3 * static_cast<std::size_t>(std::ranges::count_if(lines, parses)) >= lines.size();
}

// `time,key,size,op` is the tool's own order, so it needs no header.
std::unique_ptr<Parser> parser_for_bare_rows(Lines lines, ReadOptions options) {
  options.columns = {.key = "2", .time = "1", .size = "3", .op = "4"};
  const std::optional<TableLayout> layout = find_table(lines, options.columns);
  if (!layout || layout->header != Row(4) || !mostly_parses(*make_table_parser(*layout, options), lines))
    return {};
  return make_table_parser(*layout, options);
}

// By the first bytes of a zip or OLE file, and its name or contents.
bool is_spreadsheet(std::string_view name, std::string_view start) {
  if (!start.starts_with("PK\x03\x04") && !start.starts_with("\xd0\xcf\x11\xe0")) return false;
  return is_one_of(take_after_last(name, '.'), "xlsx xlsm xlsb xls ods numbers") ||
         start.find("xl/workbook") != std::string_view::npos;
}

class Detector {
 public:
  Detector(Input& input, const ReadOptions& options) : input_(input), options_(options), opening_(input) {}

  Detected run() {
    const Lines lines = opening_.lines;
    if (lines.empty() || options_.format == Format::keys) return {Format::keys, make_keys_parser()};
    if (contains(lines[0], '\0') || 8 * zero_bytes() > input_.preview().size()) {
      fail(0, "this is binary data, not a log; unpack a zip or tar archive first, or name a --format");
    }
    if (!options_.format && has_table_options(options_)) refuse_server_log();
    if (options_.format == Format::csv || has_table_options(options_)) return table_or_fail();
    for (const FixedFormat& fixed : kFixedFormats) {
      if (options_.format == fixed.format) return {fixed.format, fixed.make_parser()};
    }

    if (const std::string_view first = trim(lines[0]); first.starts_with("{\"") || first.starts_with("[{")) {
      fail(0,
           "JSON is not a supported format; convert it to CSV, or pass --format keys if each line is a key");
    }
    const auto* const fixed = std::ranges::find_if(
        kFixedFormats, [&](const FixedFormat& known) { return mostly_parses(*known.make_parser(), lines); });
    // A user agent can hold anything, even what looks like a header, so a first line that parses is no
    // header.
    if (fixed == kFixedFormats.end() || !mostly_parses(*fixed->make_parser(), lines.first(1))) {
      if (auto parser = table()) return {Format::csv, std::move(parser)};
    }
    if (fixed != kFixedFormats.end()) return {fixed->format, fixed->make_parser()};
    return has_columns(lines) ? table_or_fail() : Detected{Format::keys, make_keys_parser()};
  }

 private:
  [[nodiscard]] std::size_t zero_bytes() const {
    return static_cast<std::size_t>(std::ranges::count(input_.preview(), '\0'));
  }

  // Split at its spaces, such a log would pass for a table and lose its times and methods.
  void refuse_server_log() const {
    for (const FixedFormat& fixed : kFixedFormats) {
      if (fixed.format != Format::access_log && fixed.format != Format::redis_monitor) continue;
      if (!mostly_parses(*fixed.make_parser(), opening_.lines)) continue;
      throw Misuse(
          fmt::format("{}: the column and time flags are for tables, and its format is {}; drop them, or "
                      "pass --format csv",
                      input_.source().name(), name_of(fixed.format)));
    }
  }

  std::unique_ptr<Parser> table() {
    const std::optional<TableLayout> layout = find_table(opening_.lines, options_.columns);
    try {
      return layout ? make_table_parser(*layout, options_) : nullptr;
    } catch (const BadText& bad) {
      if (options_.columns != ColumnNames()) throw Misuse(at_line(layout->title_lines, bad.what()));
      fail(layout->title_lines, bad.what());
    }
  }

  Detected table_or_fail() {
    std::unique_ptr<Parser> parser = table();
    if (!parser && options_.columns == ColumnNames()) parser = parser_for_bare_rows(opening_.lines, options_);
    if (parser) return {Format::csv, std::move(parser)};
    std::string headings = list_headings(find_any_header(opening_.lines));
    if (!headings.empty()) headings.insert(0, "; the columns are ");
    if (!options_.columns.key.empty())
      throw Misuse(at_line(0, fmt::format("no header has a column '{}'{}", options_.columns.key, headings)));
    fail(0,
         "no header names a key column such as 'key' or 'url'; give --key-column a name or a number, or pass "
         "--format keys if each line is one key" +
             headings);
  }

  [[nodiscard]] std::string at_line(std::size_t line_index, std::string_view cause) const {
    return fmt::format("{}:{}: {}", input_.source().name(), opening_.numbers[line_index], cause);
  }

  [[noreturn]] void fail(std::size_t line_index, std::string_view cause) const {
    throw Error(at_line(line_index, cause));
  }

  Input& input_;
  const ReadOptions& options_;
  Opening opening_;
};

}  // namespace

Detected detect(Input& input, const ReadOptions& options) {
  if (has_table_options(options) && options.format.value_or(Format::csv) != Format::csv) {
    throw Misuse("the column and time flags go only with --format csv");
  }
  if (is_spreadsheet(input.source().name(), input.preview())) {
    throw Error(fmt::format("{}: this is a spreadsheet; save it as CSV", input.source().name()));
  }
  if (options.format ? options.format == Format::oracle_general
                     : looks_like_oracle_general(input.preview())) {
    return {Format::oracle_general, make_oracle_general_parser()};
  }
  input.begin_text();
  return Detector(input, options).run();
}

}  // namespace mayfly::trace
