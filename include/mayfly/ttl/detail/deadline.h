#pragma once

#include <algorithm>
#include <chrono>

#include "mayfly/detail/expire/lifetime_policy.h"

namespace mayfly::detail {

inline Nanos scaled_span(Nanos span, double factor) {
  if (span == kNever && factor > 0) return kNever;
  return Duration(std::chrono::duration<double, std::nano>(static_cast<double>(span) * factor)).nanos();
}

// When `lifetime`, scaled as `entry` asks, ends. A negative one counts as zero.
inline Nanos deadline_for(const PolicyEntry& entry, Nanos start, Nanos lifetime) {
  if (entry.scale != 1) [[unlikely]] {
    lifetime = scaled_span(lifetime, entry.scale);
  }
  return after(start, std::max<Nanos>(lifetime, 0));
}

}  // namespace mayfly::detail
