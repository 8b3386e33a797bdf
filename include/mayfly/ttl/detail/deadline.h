#pragma once

#include <algorithm>
#include <chrono>

#include "mayfly/duration.h"

namespace mayfly::detail {

inline Nanos scaled_span(Nanos span, double factor) {
  if (span == kNever && factor > 0) return kNever;
  return Duration(std::chrono::duration<double, std::nano>(static_cast<double>(span) * factor)).nanos();
}

// When `lifetime`, times `scale`, ends. A negative one counts as zero.
inline Nanos deadline_for(float scale, Nanos start, Nanos lifetime) {
  if (scale != 1) [[unlikely]] {
    lifetime = scaled_span(lifetime, scale);
  }
  return after(start, std::max<Nanos>(lifetime, 0));
}

}  // namespace mayfly::detail
