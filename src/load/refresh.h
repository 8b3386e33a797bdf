// Reloading an entry that is still being served. Whoever claims its RefreshTime does it, or releases the
// claim.
#pragma once

#include <cstdint>

#include "engine.h"

namespace mayfly::detail {

// Hands a claimed entry, which the caller keeps alive, to the cache's executor.
void refresh_in_background(Engine& engine, Local& local, std::uint64_t hash, NodeNumber claimed) noexcept;

// Safe after the cache is gone.
void release_refresh(const Pin& claimed) noexcept;

}  // namespace mayfly::detail
