#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "common/measure.h"

namespace bench {

// How long each of many calls took, to the nanosecond.
class Latencies {
 public:
  template <class Call>
  void time(Call call) {
    const Clock::time_point start = Clock::now();
    call();
    const auto nanos = static_cast<std::size_t>(std::chrono::nanoseconds(Clock::now() - start).count());
    ++(nanos < short_.size() ? short_[nanos] : long_[nanos]);
    ++count_;
  }

  // The nanoseconds within which `share` of the calls returned.
  [[nodiscard]] double quantile(double share) const {
    double to_go = share * static_cast<double>(count_);
    for (std::size_t nanos = 0; nanos < short_.size(); ++nanos) {
      to_go -= short_[nanos];
      if (to_go <= 0) return static_cast<double>(nanos);
    }
    for (const auto& [nanos, count] : long_) {
      to_go -= count;
      if (to_go <= 0) return static_cast<double>(nanos);
    }
    return 0;
  }

 private:
  std::vector<std::uint32_t> short_ = std::vector<std::uint32_t>(std::size_t{1} << 16);
  std::map<std::size_t, std::uint32_t> long_;
  std::uint64_t count_ = 0;
};

}  // namespace bench
