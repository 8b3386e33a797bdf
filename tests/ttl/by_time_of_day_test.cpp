#include <cstdlib>
#include <optional>

#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

using std::chrono::sys_days;
using testing::HasSubstr;

ttl::Zone offset_by(std::chrono::seconds offset) {
  return [offset](std::chrono::sys_seconds) { return offset; };
}

// Sets the host's zone for one test.
class HostZone {
 public:
  explicit HostZone(const char* rule) {
    if (const char* before = std::getenv("TZ")) before_ = before;
    setenv("TZ", rule, 1);
  }
  ~HostZone() { before_ ? setenv("TZ", before_->c_str(), 1) : unsetenv("TZ"); }

 private:
  std::optional<std::string> before_;
};

TEST(ByTimeOfDay, WindowsAreHalfOpenAndWrapMidnight) {
  Rig rig({.ttl_policy = ttl::ByTimeOfDay{.zone = offset_by(0h)}});
  for (const auto& [time, lifetime] :
       std::initializer_list<std::pair<nanoseconds, nanoseconds>>{{0h, 5min},
                                                                  {6h - 1ns, 5min},
                                                                  {6h, 15min},
                                                                  {10h - 1ns, 15min},
                                                                  {10h, 30min},
                                                                  {14h - 1ns, 30min},
                                                                  {14h, 15min},
                                                                  {22h - 1ns, 15min},
                                                                  {22h, 5min},
                                                                  {24h, 5min},
                                                                  {30h, 15min}}) {
    rig.advance(time - rig.clock->now());
    EXPECT_EQ(rig.lifetime_of_write(1), lifetime) << time.count();
  }
}

TEST(ByTimeOfDay, ZoneWestOfUtcCanBeOnTheDayBefore) {
  Rig rig({.ttl_policy = ttl::ByTimeOfDay{.zone = offset_by(-11h)}});
  EXPECT_EQ(rig.lifetime_of_write(1), 30min);
}

TEST(ByTimeOfDay, HostZoneMatchesTheRepeatedHourTwiceAndMovesNoDeadline) {
  const HostZone central_europe("CET-1CEST,M3.5.0,M10.5.0/3");
  Rig rig({.ttl_policy = ttl::ByTimeOfDay{.windows = {{2h, 3h, 5h}}}},
          sys_days(2025y / 10 / 25) + 23h + 30min);
  EXPECT_EQ(rig.lifetime_of_write(0), 15min);
  rig.advance(1h);
  EXPECT_EQ(rig.lifetime_of_write(1), 5h);
  rig.advance(1h);
  EXPECT_EQ(rig.lifetime_of_write(2), 5h);
  rig.advance(1h);
  EXPECT_EQ(rig.lifetime_of_write(3), 15min);
  EXPECT_EQ(rig.left(1), 3h);
}

TEST(ByTimeOfDay, HostZoneSkipsTheMissingHour) {
  const HostZone central_europe("CET-1CEST,M3.5.0,M10.5.0/3");
  Rig rig({.ttl_policy = ttl::ByTimeOfDay{.windows = {{2h, 3h, 5h}}}}, sys_days(2025y / 3 / 30));
  for (int step = 0; step < 12; ++step, rig.advance(15min)) EXPECT_EQ(rig.lifetime_of_write(1), 15min);
}

TEST(ByTimeOfDay, MarksTheWindowInForce) {
  const auto rows = Rig({.ttl_policy = ttl::ByTimeOfDay{.zone = offset_by(0h)}}).cache.ttl_lifetimes();
  ASSERT_EQ(rows.size(), 3);
  for (const auto& row : rows) EXPECT_EQ(row.in_force, row.label == "22:00-06:00") << row.label;
}

TEST(ByTimeOfDay, RefusesBadWindows) {
  const auto refusal_of = [](std::vector<ttl::ByTimeOfDay::Window> windows) {
    return refusal(ttl::ByTimeOfDay{.windows = std::move(windows)});
  };
  EXPECT_THAT(refusal_of({{22h, 6h, 1min}, {5h, 7h, 1min}}), HasSubstr("05:00-07:00, overlaps 22:00-06:00"));
  EXPECT_THAT(refusal_of({{2h, 3h, 1min}, {1h, 9h, 1min}}), HasSubstr("overlaps"));
  EXPECT_THAT(refusal_of({{2h, 2h, 1min}}), HasSubstr("empty"));
  EXPECT_THAT(refusal_of({{2h, 25h, 1min}}), HasSubstr("24:00"));
  EXPECT_THAT(refusal_of({{-1h, 2h, 1min}}), HasSubstr("24:00"));
  EXPECT_THAT(refusal_of({{1h, 2h, 0min}}), HasSubstr("lifetime"));
  EXPECT_EQ(refusal_of({{0h, 12h, 1min}, {12h, 24h, 2min}}), "accepted");
  EXPECT_EQ(refusal_of({{0h, 24h, 1min}}), "accepted");
  EXPECT_EQ(refusal_of({{22h, 0h, 1min}, {0h, 1h, 1min}}), "accepted");
}

}  // namespace
}  // namespace mayfly::ttl_test
