#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "store/layout.h"

namespace mayfly::detail {

// An entry's word for refreshing: when the next refresh may start, how many in a row have failed, and whether
// one is claimed.
class RefreshTime {
 public:
  RefreshTime(const Layout& layout, const NodeRef& ref) : word_(layout.refresh_time(ref)) {}

  void plan(Nanos when) const { word_.store(when & kTimeMask, std::memory_order_relaxed); }

  [[nodiscard]] bool is_due(Nanos now) const { return is_due(word_.load(std::memory_order_relaxed), now); }

  // An expired entry is due at once, unless it is backing off.
  [[nodiscard]] bool claim(Nanos now, bool has_expired) const {
    Nanos word = word_.load(std::memory_order_relaxed);
    const bool is_first_try = has_expired && (word & ~kTimeMask) == 0;
    return (is_first_try || is_due(word, now)) &&
           word_.compare_exchange_strong(word, word | kClaimed, std::memory_order_relaxed);
  }

  [[nodiscard]] bool is_backing_off(Nanos now) const {
    const Nanos word = word_.load(std::memory_order_relaxed);
    return (word & kFailuresMask) != 0 && now < (word & kTimeMask);
  }

  [[nodiscard]] bool is_claimed() const { return (word_.load(std::memory_order_relaxed) & kClaimed) != 0; }

  void release() const { word_.fetch_and(~kClaimed, std::memory_order_relaxed); }

  // Without a `pause`, each failure in a row doubles it.
  void back_off(Nanos now, std::optional<Duration> pause) const {
    const Nanos failures = word_.load(std::memory_order_relaxed) & kFailuresMask;
    const Nanos next = after(now, pause ? pause->nanos() : kFirstBackOff << failures);
    word_.store((next & kTimeMask) | std::min(failures + 1, kMostDoublings), std::memory_order_relaxed);
  }

 private:
  static constexpr Nanos kFailuresMask = 15;
  static constexpr Nanos kClaimed = 16;
  static constexpr Nanos kTimeMask = ~(kFailuresMask | kClaimed);
  static constexpr Nanos kFirstBackOff = 100'000'000;
  static constexpr Nanos kMostDoublings = 9;

  static bool is_due(Nanos word, Nanos now) { return (word & kTimeMask) <= now && (word & kClaimed) == 0; }

  std::atomic<Nanos>& word_;
};

}  // namespace mayfly::detail
