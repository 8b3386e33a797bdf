// Rules that follow a table.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "mayfly/duration.h"

namespace mayfly::ttl {

// The same lifetime for every write. By itself it equals `Options::ttl`; it is here to be combined.
struct Fixed {
  Duration lifetime = std::chrono::minutes(15);
};

// Busier keys live longer, counted from their write. A key's count of reads and writes halves once a `period`
// and survives the entry's expiry. Reads that lift a key to a longer tier extend its entry; nothing shortens
// it.
struct ByFrequency {
  struct Tier {
    std::int64_t over = 0;  // the count must exceed this
    Duration lifetime = {};
  };

  // From the highest count down.
  std::vector<Tier> tiers = {
      {10'000, std::chrono::hours(2)}, {1'000, std::chrono::hours(1)}, {100, std::chrono::minutes(10)}};
  Duration otherwise = std::chrono::minutes(1);
  Duration period = std::chrono::minutes(1);
};

// A read that finds less than `renew_below` of `base` left renews the entry to `base`. Unlike `idle_ttl`, an
// entry that is no longer read therefore lasts between half of `base` and all of it.
struct Sliding {
  Duration base = std::chrono::minutes(15);
  double renew_below = 0.5;
};

// Each write gets the tier of the cache's recent hit rate. A miss that expiry caused counts as a hit, so that
// a short lifetime cannot keep itself short.
struct ByHitRate {
  struct Tier {
    double over = 0;  // the hit rate, from 0 to 1, must exceed this
    Duration lifetime = {};
  };

  // From the highest rate down.
  std::vector<Tier> tiers = {
      {0.95, std::chrono::hours(1)}, {0.80, std::chrono::minutes(30)}, {0.60, std::chrono::minutes(10)}};
  Duration otherwise = std::chrono::minutes(5);
  Duration half_life = std::chrono::minutes(2);  // of a lookup's weight in the rate
  std::int64_t min_lookups = 50;                 // with fewer recent ones, the rate counts as 100%
  double hysteresis = 0.02;                      // how far the rate must leave its tier to change it
};

// A time zone: its offset east of UTC at an instant. Empty means the host's zone, and
// <mayfly/ttl/named_zone.h> makes one from a name.
using Zone = std::function<std::chrono::seconds(std::chrono::sys_seconds)>;

// Each write gets the lifetime of the window that the local time is in.
struct ByTimeOfDay {
  // From `from` until just before `to`, both in whole seconds after midnight. It wraps if `to` is earlier.
  struct Window {
    Duration from = {};
    Duration to = {};
    Duration lifetime = {};
  };

  std::vector<Window> windows = {{std::chrono::hours(10), std::chrono::hours(14), std::chrono::minutes(30)},
                                 {std::chrono::hours(22), std::chrono::hours(6), std::chrono::minutes(5)}};
  Duration otherwise = std::chrono::minutes(15);
  Zone zone = {};
};

}  // namespace mayfly::ttl
