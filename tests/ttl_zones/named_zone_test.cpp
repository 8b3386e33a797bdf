#include "mayfly/ttl/named_zone.h"

#include "ttl/rig.h"

namespace mayfly::ttl_test {
namespace {

using std::chrono::sys_days;

// How many of the 24 hours from `start` get the night's lifetime.
int night_hours(sys_days start) {
  Rig rig({.ttl_policy = ttl::ByTimeOfDay{.zone = ttl::named_zone("Europe/Paris")}}, start + 12h);
  int hours = 0;
  for (int hour = 0; hour < 24; ++hour, rig.advance(1h)) hours += rig.lifetime_of_write(1) == 5min ? 1 : 0;
  return hours;
}

TEST(NamedZone, NightFollowsDaylightSaving) {
  EXPECT_EQ(night_hours(sys_days(2025y / 3 / 28)), 8);
  EXPECT_EQ(night_hours(sys_days(2025y / 3 / 29)), 7);
  EXPECT_EQ(night_hours(sys_days(2025y / 10 / 25)), 9);
}

TEST(NamedZone, HasHalfHourOffsets) {
  Rig rig({.ttl_policy = ttl::ByTimeOfDay{.zone = ttl::named_zone("Asia/Kolkata")}},
          sys_days(2025y / 1 / 1) + 4h + 29min);
  EXPECT_EQ(rig.lifetime_of_write(1), 15min);
  rig.advance(1min);
  EXPECT_EQ(rig.lifetime_of_write(1), 30min);
}

TEST(NamedZone, UnknownNameIsAnError) {
  EXPECT_THAT([] { ttl::named_zone("Europe/Atlantis"); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("Europe/Atlantis")));
}

}  // namespace
}  // namespace mayfly::ttl_test
