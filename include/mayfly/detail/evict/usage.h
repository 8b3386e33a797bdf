// The part of an entry's 16-bit Usage that a hit reads: the logical tick of its last access.
// src/evict/standing.h has the rest.
#pragma once

#include <cstdint>

#include "mayfly/detail/store/index.h"

namespace mayfly::detail {

inline constexpr unsigned kTickBits = 8;
inline constexpr std::uint32_t kTickMask = (std::uint32_t{1} << kTickBits) - 1;
// A cache's tick under exact LRU: it matches no entry, so every hit is reported.
inline constexpr std::uint32_t kReportEveryHit = kTickMask + 1;

inline std::uint32_t tick_of(Usage usage) { return usage & kTickMask; }

}  // namespace mayfly::detail
