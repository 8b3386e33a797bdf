#pragma once

#include "mayfly/detail/time_source.h"

namespace mayfly::detail {

// The time of one call. It reads the clock when first asked, and the precise clock only if the answer needs
// it.
class Now {
 public:
  // Shorter lifetimes start by the precise clock.
  static constexpr Nanos kShortLifetime = 4'000'000'000;

  Now(const TimeSource& source, TimePair& pair) : source_(source), pair_(pair) {}

  Nanos earliest() { return bounds().earliest; }

  Nanos precise() {
    if (bounds_.earliest != bounds_.latest) {
      const Nanos reading = source_.precise();
      bounds_ = {.earliest = reading, .latest = reading};
    }
    return bounds_.earliest;
  }

  // A start for a lifetime, early by well under 1% of it.
  Nanos start_of(Nanos lifetime) { return lifetime < kShortLifetime ? precise() : earliest(); }

  bool has_reached(Nanos deadline) {
    if (deadline == kNever || deadline > bounds().latest) return false;
    return deadline <= bounds_.earliest || deadline <= precise();
  }

  // Reads no clock, so it may say no wrongly.
  [[nodiscard]] bool is_surely_before(Nanos deadline) const { return deadline > bounds_.latest; }

  // The next question reads the clock again.
  void forget() { bounds_ = kUnread; }

 private:
  static constexpr TimeBounds kUnread{.earliest = -1, .latest = kNever - 1};

  [[nodiscard]] bool is_known() const { return bounds_.earliest != kUnread.earliest; }

  const TimeBounds& bounds() {
    if (!is_known()) bounds_ = source_.bounds(pair_);
    return bounds_;
  }

  const TimeSource& source_;
  TimePair& pair_;
  TimeBounds bounds_ = kUnread;
};

}  // namespace mayfly::detail
