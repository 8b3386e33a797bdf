// Removing expired entries, and keeping the table's size in step with its content. All of this runs inside
// the thread's Pass, in bounded steps.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine.h"

namespace mayfly::detail {

// Entries with a deadline at or before this are due for removal.
inline Nanos sweep_cutoff(const Engine& engine, Nanos time) { return time - engine.lifetimes.grace(); }

inline bool has_due_entries(const Engine& engine, Now& now) {
  const Nanos earliest = engine.due.earliest();
  return earliest != kNever && earliest <= sweep_cutoff(engine, now.earliest());
}

// Returns how many it removed, which may be none if the hints were early.
std::size_t sweep_step(Engine& engine, Local& local, Nanos cutoff) MAYFLY_REQUIRES(engine.maintenance);

enum class Swept : std::uint8_t { some, none, busy };
Swept try_sweep_step(Engine& engine, Local& local, Now& now);

// Splits or merges some chains, if the table needs it.
void resize_step(Engine& engine, Local& local) MAYFLY_REQUIRES(engine.maintenance);
void try_resize_step(Engine& engine, Local& local);

inline void keep_table_in_step(Engine& engine, Local& local) {
  const std::size_t entries = engine.room.entries.used();
  if (engine.table.is_crowded(entries) || engine.table.is_sparse(entries)) [[unlikely]] {
    try_resize_step(engine, local);
  }
}

}  // namespace mayfly::detail
