#include "trace/time_parser.h"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "trace/error.h"
#include "trace/text.h"
#include "trace/units.h"

namespace mayfly::trace {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using std::chrono::seconds;

constexpr std::size_t kLongestDate = 64;
constexpr int kTmYearZero = 1900;
constexpr std::chrono::year kFirstYear{1970};
constexpr std::chrono::year kLastYear{2261};  // nanoseconds overflow in the next
constexpr std::uint64_t kSpreadsheetYear2000 = 36'526;
constexpr std::uint64_t kSpreadsheetYear2050 = 54'789;
constexpr const char* kExpected =
    "expected a time such as 1700000000 or 2024-05-17T09:30:00Z; --time-format names another spelling";

constexpr std::array kDayPatterns = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",  "%Y%m%dT",     "%d/%b/%Y",
                                     "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y",  "%d-%m-%Y",    "%m-%d-%Y",
                                     "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%a, %d %b %Y"};

constexpr std::array kClockPatterns = {"%H:%M:%S", "%H:%M", "%H%M%S"};

// Reads `pattern` from the front of `text`, and leaves the rest there.
std::optional<std::tm> take(std::string_view& text, const char* pattern) {
  const std::string terminated(text);
  std::tm fields{};
  fields.tm_year = static_cast<int>(kFirstYear) - kTmYearZero;
  fields.tm_mday = 1;
  const char* const rest = strptime(terminated.c_str(), pattern, &fields);
  if (rest == nullptr) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(rest - terminated.c_str()));
  return fields;
}

// Midnight of the date, since the epoch.
std::optional<seconds> day_of(const std::optional<std::tm>& fields) {
  if (!fields) return std::nullopt;
  const auto day = std::chrono::year(fields->tm_year + kTmYearZero) / (fields->tm_mon + 1) / fields->tm_mday;
  if (!day.ok() || day.year() < kFirstYear || day.year() > kLastYear) return std::nullopt;
  return std::chrono::sys_days(day).time_since_epoch();
}

seconds clock_of(const std::tm& fields) {
  return fields.tm_hour * 1h + fields.tm_min * 1min + fields.tm_sec * 1s;
}

// Null if `text` starts with no date.
const char* find_day_pattern(std::string_view text) {
  const char* found = nullptr;
  bool is_certain = true;
  for (const char* pattern : kDayPatterns) {
    std::string_view rest = text;
    if (!day_of(take(rest, pattern))) continue;
    is_certain = found == nullptr;
    found = pattern;
  }
  if (is_certain) return found;
  throw AmbiguousText(fmt::format(
      "in {} either the day or the month could come first; say which, as in --time-format '{} %H:%M:%S'",
      take_until(text, ' '), found));
}

std::optional<seconds> take_clock(std::string_view& text) {
  std::optional<std::tm> fields;
  for (const char* pattern : kClockPatterns) {
    if (!fields) fields = take(text, pattern);
  }
  if (!fields) return std::nullopt;
  seconds clock = clock_of(*fields);
  text = trim(text);
  if (const std::string_view half = text.substr(0, 2); is_one_of(half, "am pm")) {
    if (clock < 1h || clock >= 13h) return std::nullopt;
    clock = clock % 12h + (is_word(half, "pm") ? 12h : 0h);
    text = trim(text.substr(2));
  }
  return clock;
}

std::optional<seconds> to_zone_offset(std::string_view text) {
  if (text.empty() || is_one_of(text, "z utc gmt")) return 0s;
  const std::optional<std::tm> fields = take(text, "%z");
  return fields && text.empty() ? std::optional(seconds(fields->tm_gmtoff)) : std::nullopt;
}

nanoseconds unit_by_size(std::uint64_t number) {
  // As seconds this is past the year 5000, and as milliseconds it is 1973.
  constexpr std::uint64_t kTooManyForUnit = 100'000'000'000;
  nanoseconds unit = 1s;
  for (; number >= kTooManyForUnit && unit > 1ns; number /= 1000) unit /= 1000;
  return unit;
}

}  // namespace

nanoseconds TimeParser::parse(std::string_view text) {
  if (const auto number = format_.empty() && !contains(text, ':') ? to_decimal(text) : std::nullopt) {
    if (!unit_) {
      unit_ = unit_by_size(number->whole);
      may_count_days_ = number->whole >= kSpreadsheetYear2000 && number->whole < kSpreadsheetYear2050;
    }
    if (may_count_days_ && number->billionths > 0) {
      throw AmbiguousText(
          fmt::format("{} could be seconds or a spreadsheet's days; pass --time-unit s or d", text));
    }
    return nanoseconds(number->times(static_cast<std::uint64_t>(unit_->count())));
  }
  return parse_date(text);
}

nanoseconds TimeParser::parse_date(std::string_view text) {
  if (text.empty() || text.size() > kLongestDate) throw BadText(kExpected);
  std::string_view rest = text;
  text_ = take_while(rest, [](char c) { return c != ':'; });
  text_ += take_while(rest, [](char c) { return c == ':' || is_digit(c); });
  nanoseconds fraction{0};
  if (rest.size() > 1 && (rest[0] == '.' || rest[0] == ',') && is_digit(rest[1])) {
    rest.remove_prefix(1);
    nanoseconds place = 1s;
    for (const char digit : take_while(rest, is_digit)) fraction += (digit - '0') * (place /= 10);
  }
  text_ += rest;
  if (text_ != last_text_) {
    last_time_ = parse_whole_seconds(text_);
    last_text_ = text_;
  }
  if (last_time_ < 0s) throw BadText("the time is before 1970");
  return last_time_ + fraction;
}

seconds TimeParser::parse_whole_seconds(const std::string& text) {
  std::string_view rest = text;
  if (!format_.empty()) {
    const std::optional<std::tm> fields = take(rest, format_.c_str());
    const std::optional<seconds> day = day_of(fields);
    if (!day || !rest.empty()) throw BadText("the time does not match --time-format");
    return *day + clock_of(*fields) - seconds(fields->tm_gmtoff);
  }

  if (day_pattern_ == nullptr) day_pattern_ = find_day_pattern(rest);
  std::optional<seconds> day = 0s;  // for a log with times of day alone
  if (day_pattern_ != nullptr) {
    day = day_of(take(rest, day_pattern_));
    if (!day) throw BadText("the date is not valid, or not spelled like those above");
    take_while(rest, [](char c) { return contains("T :,_", c); });
  } else if (!contains(rest, ':')) {
    throw BadText(kExpected);
  }
  const std::optional<seconds> clock = rest.empty() ? 0s : take_clock(rest);
  const std::optional<seconds> offset = to_zone_offset(rest);
  if (!clock || !offset) throw BadText(kExpected);
  return *day + *clock - *offset;
}

}  // namespace mayfly::trace
