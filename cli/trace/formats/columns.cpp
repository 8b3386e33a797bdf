#include "trace/formats/columns.h"

#include <fmt/core.h>

#include <array>

#include "trace/error.h"
#include "trace/formats/op_names.h"
#include "trace/text.h"
#include "trace/units.h"

namespace mayfly::trace {
namespace {

struct Role {
  std::string_view name;
  std::array<std::string_view, 3> headings;  // the surest first
  bool (*is_unit)(std::string_view);
};

bool no_unit(std::string_view /*name*/) { return false; }
bool is_time_unit(std::string_view name) { return time_unit(name).has_value(); }
bool is_size_unit(std::string_view name) { return size_unit(name).has_value(); }

constexpr Role kKey = {
    "key",
    {"key keys cachekey anonymizedkey",
     "url urls uri requesturi requesturl csuristem path objid objectid object itemid item lbn "
     "lba block blockid",
     "id"},
    no_unit};
constexpr Role kTime = {
    "time",
    {"timestamp datetime ts epoch unixtime timelocal timeiso8601 clocktime", "time", "date"},
    is_time_unit};
constexpr Role kSize = {"size",
                        {"size valuesize objsize objectsize",
                         "bytes bodybytessent responsesize responsebytes contentlength scbytes",
                         "bytessent length sizeinbytes valuebytes bodysize payloadsize filesize"},
                        is_size_unit};
constexpr Role kOp = {
    "op", {"op operation", "method httpmethod requestmethod csmethod verb", "command cmd"}, no_unit};
constexpr Role kTtl = {"ttl", {"ttl", "maxage timetolive", "expiresin"}, is_time_unit};

// These often head something else, so they count only if the values fit.
constexpr std::string_view kPossibleTimes =
    "date eventtime eventtimestamp accesstime accessedat requestedat receivedat occurredat loggedat logtime "
    "timeutc timestamputc datetimeutc timegenerated edgestarttimestamp requesttime starttime startedat "
    "createdat created when timestamp datetime time";
constexpr std::string_view kPossibleOps = "action optype operationtype requesttype eventtype event type kind";

// "Time (ms)" becomes "timems".
std::string plain(std::string_view heading) {
  std::string letters;
  for (const char c : heading) {
    if (is_letter(c) || is_digit(c) || static_cast<unsigned char>(c) > 0x7f) letters += to_lower(c);
  }
  return letters;
}

// What follows one of `headings` in `cell`, if that is a unit or nothing.
std::optional<std::string> unit_after(std::string_view cell, std::string_view headings, const Role& role) {
  const std::string heading = plain(cell);
  while (!headings.empty()) {
    const std::string_view known = take_until(headings, ' ');
    if (!heading.starts_with(known)) continue;
    std::string unit = heading.substr(known.size());
    if (unit.empty() || role.is_unit(unit)) return unit;
  }
  return std::nullopt;
}

std::string unit_of(std::string_view cell, const Role& role) {
  for (const std::string_view headings : role.headings) {
    if (auto unit = unit_after(cell, headings, role)) return *unit;
  }
  // In a heading of the user's own, only a last word of its own counts, as in "started_ms".
  const std::size_t mark = cell.find_last_of("_ ([");
  return mark == std::string_view::npos ? "" : plain(cell.substr(mark));
}

bool is_usual(std::string_view cell, const Role& role) {
  return std::ranges::any_of(role.headings,
                             [&](auto known) { return unit_after(cell, known, role).has_value(); });
}

std::optional<std::size_t> find_only(const Row& header, const Role& role, auto matches) {
  const auto first = std::ranges::find_if(header, matches);
  if (first == header.end()) return std::nullopt;
  const auto second = std::find_if(first + 1, header.end(), matches);
  if (second != header.end()) {
    throw BadText(
        fmt::format("either column {0} or column {1} could be the {2}; choose, as in --{2}-column {0}",
                    first - header.begin() + 1, second - header.begin() + 1, role.name));
  }
  return static_cast<std::size_t>(first - header.begin());
}

std::optional<std::size_t> find(const Row& header, const Role& role, const std::string& given) {
  if (given == "none") return std::nullopt;
  if (given.empty()) {
    for (const std::string_view headings : role.headings) {
      const auto matches = [&](const std::string& cell) {
        return unit_after(cell, headings, role).has_value();
      };
      if (const auto column = find_only(header, role, matches)) return column;
    }
    return std::nullopt;
  }
  if (const auto position = to_integer(given)) {
    if (*position >= 1 && *position <= header.size()) return *position - 1;
  } else if (auto column =
                 find_only(header, role, [&](const auto& cell) { return plain(cell) == plain(given); })) {
    return column;
  }
  const std::string headings = list_headings(header);
  throw BadText(fmt::format("--{}-column {} is not among the {} columns{}{}", role.name, given, header.size(),
                            headings.empty() ? "" : ": ", headings));
}

// A date with a time of day, or a count since the epoch: not a duration.
bool is_moment(std::string_view cell) {
  constexpr std::size_t kEpochDigits = 10;
  constexpr std::size_t kShortestDate = 6;
  if (contains(cell, ':')) return cell.find(':') > kShortestDate;
  return take_while(cell, is_digit).size() >= kEpochDigits;
}

bool is_op(std::string_view cell) {
  try {
    return parse_op(cell).has_value();
  } catch (const BadText&) {
    return false;
  }
}

bool mostly(std::span<const Row> rows, std::size_t column, bool (*fits)(std::string_view)) {
  const auto count =
      std::ranges::count_if(rows, [&](const Row& row) { return column < row.size() && fits(row[column]); });
  return 2 * static_cast<std::size_t>(count) > rows.size();
}

// The column with the earliest of `headings` whose values fit.
std::optional<std::size_t> find_by_values(const Row& header, std::span<const Row> rows, const Role& role,
                                          std::string_view headings, bool (*fits)(std::string_view)) {
  while (!headings.empty()) {
    const std::string_view known = take_until(headings, ' ');
    for (std::size_t column = 0; column < header.size(); ++column) {
      if (unit_after(header[column], known, role) && mostly(rows, column, fits)) return column;
    }
  }
  return std::nullopt;
}

// Beside a column of full timestamps, small numbers under "Time" are how long the requests took.
std::optional<std::size_t> find_time(const Row& header, std::span<const Row> rows, const std::string& given) {
  const std::optional<std::size_t> usual = find(header, kTime, given);
  const auto is_clock = [](std::string_view cell) { return contains(cell, ':') || is_moment(cell); };
  if (!given.empty() || (usual && mostly(rows, *usual, is_clock))) return usual;
  if (usual && unit_after(header[*usual], kTime.headings[0], kTime)) return usual;
  const std::optional<std::size_t> other = find_by_values(header, rows, kTime, kPossibleTimes, is_moment);
  return other ? other : usual;
}

}  // namespace

bool is_header(const Row& row, const ColumnNames& names) {
  const auto any_cell = [&](auto matches) { return std::ranges::any_of(row, matches); };
  if (any_cell([](const std::string& cell) { return is_digits(cell); })) return false;
  if (names.key.empty()) return any_cell([](const std::string& cell) { return is_usual(cell, kKey); });
  if (!is_digits(names.key))
    return any_cell([&](const std::string& cell) { return plain(cell) == plain(names.key); });
  return any_cell([](const std::string& cell) {
    return is_usual(cell, kKey) || is_usual(cell, kTime) || is_usual(cell, kSize) || is_usual(cell, kOp);
  });
}

Columns find_columns(const Row& header, std::span<const Row> rows, const ColumnNames& names) {
  const std::optional<std::size_t> key = find(header, kKey, names.key);
  if (!key) throw BadText("there is no key column; name it with --key-column");
  Columns columns{.key = *key,
                  .time = find_time(header, rows, names.time),
                  .size = find(header, kSize, names.size),
                  .op = find(header, kOp, names.op),
                  .ttl = find(header, kTtl, names.ttl)};
  if (!columns.op && names.op.empty()) {
    columns.op = find_by_values(header, rows, kOp, kPossibleOps, is_op);
    if (columns.op == key) columns.op.reset();
  }
  if (columns.time) {
    columns.time_unit = time_unit(unit_of(header[*columns.time], kTime));
    if (plain(header[*columns.time]) == "time") {
      columns.date = find_only(header, kTime, [](const std::string& cell) { return plain(cell) == "date"; });
    }
  }
  if (columns.size) columns.size_unit = size_unit(unit_of(header[*columns.size], kSize)).value_or(1);
  if (columns.ttl)
    columns.ttl_unit = time_unit(unit_of(header[*columns.ttl], kTtl)).value_or(columns.ttl_unit);
  return columns;
}

std::string list_headings(const Row& headings) {
  constexpr std::size_t kMostListed = 30;
  std::string list;
  std::size_t listed = 0;
  for (const std::string& heading : headings) {
    if (heading.empty()) continue;
    if (++listed > kMostListed) return list + " and more";
    list += fmt::format("{}'{}'", list.empty() ? "" : ", ", heading);
  }
  return list;
}

}  // namespace mayfly::trace
