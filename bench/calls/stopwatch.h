#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "common/measure.h"

namespace bench {

// Nanoseconds for each of the `units` that `work` does, as the median of as many runs as fit in a moment.
// `reset` runs after each one, untimed.
inline double nanos_each(
    std::size_t units, const std::function<void()>& work, const std::function<void()>& reset = [] {}) {
  const Clock::time_point enough = Clock::now() + std::chrono::milliseconds(30);
  std::vector<double> samples;
  do {
    samples.push_back(1e9 * seconds_to_run(work) / static_cast<double>(units));
    reset();
  } while (Clock::now() < enough);
  return median(samples);
}

// Times a call on keys from a long stream, which it never restarts: in a large cache, recent keys would be
// cheap.
template <class Flat>
class KeyedStopwatch {
 public:
  explicit KeyedStopwatch(std::vector<Flat> keys) : keys_(std::move(keys)) {}

  template <class Call>
  double nanos_a_call(Call&& call) {
    return nanos_each(kStretch, [&] {
      if (next_ + kStretch > keys_.size()) next_ = 0;
      for (const Flat& key : std::span(&keys_[next_], kStretch)) call(key);
      next_ += kStretch;
    });
  }

 private:
  static constexpr std::size_t kStretch = 1 << 15;

  std::vector<Flat> keys_;
  std::size_t next_ = 0;
};

// A stream this long does not repeat within one measurement of a cache that is too large for the CPU's
// caches.
inline std::size_t draws_for(std::size_t entries) {
  return std::clamp<std::size_t>(entries, 1 << 16, 1 << 21);
}

}  // namespace bench
