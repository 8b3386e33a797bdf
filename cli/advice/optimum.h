// The fewest misses that any eviction policy could have, if it knew the future and nothing expired.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "simulate/event.h"

namespace mayfly::cli {

// For each capacity in entries, exactly, by Belady's rule: evict what is read again last.
std::vector<std::uint64_t> fewest_misses_by_entries(std::span<const Event> events,
                                                    std::span<const std::uint64_t> capacities);

// For each capacity in bytes. The true figure is NP-hard to find, so this is a lower bound: buy the hits that
// cost the least space times time until the cache's total is spent (PFOO-L of Berger, Beckmann and
// Harchol-Balter, "Practical Bounds on Optimal Caching with Variable Object Sizes", 2018).
std::vector<std::uint64_t> fewest_misses_by_bytes(std::span<const Event> events,
                                                  std::span<const std::uint64_t> capacities,
                                                  std::uint64_t entry_overhead);

}  // namespace mayfly::cli
