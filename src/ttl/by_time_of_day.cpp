#include <time.h>  // NOLINT(modernize-deprecated-headers): <ctime> does not promise localtime_r

#include <atomic>
#include <chrono>
#include <iomanip>

#include "mayfly/clock.h"
#include "mayfly/ttl/detail/maker.h"
#include "ttl/settings.h"
#include "ttl/write_time_policy.h"

namespace mayfly::detail {
namespace {

using std::chrono::seconds;
using std::chrono::sys_seconds;
using Window = ttl::ByTimeOfDay::Window;

constexpr std::chrono::hours kDay(24);

seconds host_offset(sys_seconds when) {
  const time_t instant = std::chrono::system_clock::to_time_t(when);
  tm local{};
  return seconds(localtime_r(&instant, &local) != nullptr ? local.tm_gmtoff : 0);
}

bool covers(const Window& window, Duration time) {
  if (window.from < window.to) return window.from <= time && time < window.to;
  return window.from <= time || time < window.to;
}

std::string clock_face(Duration time) {
  const std::chrono::hh_mm_ss face(std::chrono::floor<seconds>(time.chrono()));
  const auto two_digits = [](auto part) { return label(std::setfill('0'), std::setw(2), part.count()); };
  const std::string to_the_minute = label(two_digits(face.hours()), ':', two_digits(face.minutes()));
  return face.seconds() == seconds(0) ? to_the_minute : label(to_the_minute, ':', two_digits(face.seconds()));
}

std::string span_of(const Window& window) { return clock_face(window.from) + "-" + clock_face(window.to); }

void check_windows(const std::vector<Window>& windows) {
  const auto is_time_of_day = [](Duration time) {
    return time.nanos() >= 0 && time <= kDay && time.chrono() % seconds(1) == seconds(0);
  };
  for (std::size_t index = 0; index < windows.size(); ++index) {
    const Window& window = windows[index];
    const std::string field = label("ByTimeOfDay.windows[", index, "]");
    require_setting(is_time_of_day(window.from) && window.from < kDay && is_time_of_day(window.to),
                    field + " must start and end at whole seconds between 00:00 and 24:00");
    require_setting(window.from != window.to, field + " is empty: write a whole day as 0h to 24h");
    require_lifetime(window.lifetime, field + ".lifetime");
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      if (covers(window, windows[earlier].from) || covers(windows[earlier], window.from)) {
        require_setting(false, label(field, ", ", span_of(window), ", overlaps ", span_of(windows[earlier])));
      }
    }
  }
}

class TimeOfDayPolicy final : public WriteTimePolicy {
 public:
  TimeOfDayPolicy(ttl::ByTimeOfDay rule, const PolicyContext& context)
      : rule_(std::move(rule)), manual_clock_(context.manual_clock) {
    if (!rule_.zone) {
      tzset();
      rule_.zone = host_offset;
    }
  }

  Nanos on_write(const PolicyEntry& entry, const PolicyEntry* /*previous*/, Nanos now) override {
    const std::size_t index = current_window();
    const Duration lifetime = index < rule_.windows.size() ? rule_.windows[index].lifetime : rule_.otherwise;
    return deadline_for(entry.scale, now, lifetime.nanos());
  }

  [[nodiscard]] std::vector<ttl::Lifetime> lifetimes(Nanos /*now*/) const override {
    std::vector<ttl::Lifetime> rows;
    rows.reserve(rule_.windows.size() + 1);
    for (const Window& window : rule_.windows) rows.push_back({span_of(window), window.lifetime, false});
    rows.push_back({"otherwise", rule_.otherwise, false});
    rows[current_window()].in_force = true;
    return rows;
  }

 private:
  // The window that one second of wall time falls in; asking the zone can take a lock.
  struct alignas(std::uint64_t) Answer {
    std::uint32_t second;  // its low half
    std::uint32_t index;
  };
  static constexpr std::uint32_t kUnanswered = ~std::uint32_t{0};

  // One past the last window if there is none.
  [[nodiscard]] std::size_t current_window() const {
    const sys_seconds wall = std::chrono::floor<seconds>(
        manual_clock_ ? manual_clock_->wall_time() : std::chrono::system_clock::from_time_t(time(nullptr)));
    const auto second = static_cast<std::uint32_t>(wall.time_since_epoch().count());
    if (const Answer last = last_.load(std::memory_order_relaxed);
        last.second == second && last.index != kUnanswered) {
      return last.index;
    }
    const sys_seconds local = wall + (rule_.zone(wall) % kDay);
    const Duration time_of_day = local - std::chrono::floor<std::chrono::days>(local);
    std::uint32_t index = 0;
    while (index < rule_.windows.size() && !covers(rule_.windows[index], time_of_day)) ++index;
    last_.store({.second = second, .index = index}, std::memory_order_relaxed);
    return index;
  }

  ttl::ByTimeOfDay rule_;
  std::shared_ptr<const ManualClock> manual_clock_;
  mutable std::atomic<Answer> last_{Answer{.second = 0, .index = kUnanswered}};
};

}  // namespace

PolicyPtr make_policy(const ttl::ByTimeOfDay& rule, const PolicyContext& context) {
  check_windows(rule.windows);
  require_lifetime(rule.otherwise, "ByTimeOfDay.otherwise");
  return std::make_unique<TimeOfDayPolicy>(rule, context);
}

}  // namespace mayfly::detail
