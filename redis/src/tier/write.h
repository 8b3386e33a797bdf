#pragma once

#include <span>
#include <vector>

#include "tier/session.h"

namespace mayfly::redis::detail {

// A write that cannot be stored erases its key instead, and counts as failed.
std::vector<Status> write_values(Session& session, std::span<const Write> writes);

}  // namespace mayfly::redis::detail
