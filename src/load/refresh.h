// Reloading an entry that is still being served. Whoever claims its RefreshTime does it, or releases the
// claim.
#pragma once

#include <cstdint>

#include "engine.h"
#include "load/refresh_time.h"

namespace mayfly::detail {

// Otherwise the caller who claims a refresh runs it, with that call's loader.
inline bool refreshes_in_background(const Settings& settings) {
  return settings.loading.has_loader && (settings.loading.executor || settings.background_cleanup);
}

// Hands a claimed entry to the cache's executor.
void refresh_in_background(Engine& engine, Local& local, std::uint64_t hash, const Pin& claimed) noexcept;

// Safe after the cache is gone.
RefreshTime refresh_time_of(const Pin& entry) noexcept;

}  // namespace mayfly::detail
