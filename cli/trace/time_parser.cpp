#include "trace/time_parser.h"

#include <date/date.h>
#include <fmt/core.h>

#include <array>
#include <sstream>

#include "trace/error.h"
#include "trace/text.h"
#include "trace/units.h"

namespace mayfly::trace {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using std::chrono::seconds;

constexpr std::size_t kLongestDate = 64;
constexpr date::year kFirstYear{1970};
constexpr date::year kLastYear{2261};  // nanoseconds overflow in the next
constexpr const char* kExpected =
    "expected a time such as 1700000000 or 2024-05-17T09:30:00Z; --time-format names another spelling";

constexpr std::array kDayPatterns = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",  "%4Y%2m%2dT",  "%d/%b/%Y",
                                     "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y",  "%d-%m-%Y",    "%m-%d-%Y",
                                     "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%a, %d %b %Y"};

constexpr std::array kClockPatterns = {"%H:%M:%S", "%H:%M", "%2H%2M%2S"};

// Reads `pattern` from the front of `text`, and leaves the rest there.
template <class Value>
bool take(std::string_view& text, const char* pattern, Value& value) {
  // The library cannot tell a field that ends with the input from one that is cut short.
  std::istringstream stream(std::string(text) + '\x01');
  stream.imbue(std::locale::classic());
  if (!date::from_stream(stream, pattern, value) || stream.eof()) return false;
  text.remove_prefix(std::min(text.size(), static_cast<std::size_t>(stream.tellg())));
  return true;
}

bool take_day(std::string_view& text, const char* pattern, date::year_month_day& day) {
  std::string_view rest = text;
  if (!take(rest, pattern, day) || day.year() < kFirstYear || day.year() > kLastYear) return false;
  text = rest;
  return true;
}

// Null if `text` starts with no date.
const char* find_day_pattern(std::string_view text) {
  const char* found = nullptr;
  bool is_certain = true;
  date::year_month_day day{};
  for (const char* pattern : kDayPatterns) {
    std::string_view rest = text;
    if (!take_day(rest, pattern, day)) continue;
    is_certain = found == nullptr;
    found = pattern;
  }
  if (is_certain) return found;
  throw BadText(fmt::format(
      "in {} either the day or the month could come first; say which, as in --time-format '{} %H:%M:%S'",
      take_until(text, ' '), found));
}

std::optional<seconds> take_clock(std::string_view& text) {
  date::fields<seconds> read;
  const auto takes = [&](const char* pattern) { return take(text, pattern, read); };
  if (!std::ranges::any_of(kClockPatterns, takes) || !read.tod.in_conventional_range()) return std::nullopt;
  seconds clock = read.tod.to_duration();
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
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  const int sign = text[0] == '-' ? -1 : 1;
  text.remove_prefix(1);
  seconds offset{};
  if (!take(text, "%H:%M", offset) && !take(text, "%2H%2M", offset) && !take(text, "%2H", offset)) return {};
  return text.empty() ? std::optional(sign * offset) : std::nullopt;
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
  const bool may_be_number = format_.empty() && !contains(text, ':');
  if (const auto number = may_be_number ? to_decimal(text) : std::nullopt) {
    if (!unit_) unit_ = unit_by_size(number->whole);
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
    date::sys_seconds time;
    if (!take(rest, format_.c_str(), time) || !rest.empty() || time >= date::sys_days(kLastYear / 12 / 31)) {
      throw BadText("the time does not match --time-format");
    }
    return time.time_since_epoch();
  }

  if (day_pattern_ == nullptr) day_pattern_ = find_day_pattern(rest);
  date::year_month_day day = kFirstYear / 1 / 1;  // for a log with times of day alone
  if (day_pattern_ != nullptr) {
    if (!take_day(rest, day_pattern_, day))
      throw BadText("the date is not valid, or not spelled like those above");
    take_while(rest, [](char c) { return contains("T :,_", c); });
  } else if (!contains(rest, ':')) {
    throw BadText(kExpected);
  }
  const std::optional<seconds> clock = rest.empty() ? 0s : take_clock(rest);
  const std::optional<seconds> offset = to_zone_offset(rest);
  if (!clock || !offset) throw BadText(kExpected);
  return date::sys_days(day).time_since_epoch() + *clock - *offset;
}

}  // namespace mayfly::trace
