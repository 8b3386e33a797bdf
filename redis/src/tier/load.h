// One load a key across the fleet.
//
// The loader's lease is stored under the value's own key, and the value goes in only if the lease is still
// there. So any put or erase, by whatever client, wins over the load.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tier/session.h"

namespace mayfly::redis::detail {

std::vector<LoadOutcome> load_values(Session& session, std::span<const std::string> keys,
                                     const LoadSteps& steps, bool alone);

}  // namespace mayfly::redis::detail
