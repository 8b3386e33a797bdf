#pragma once

#include "ops/call.h"

namespace mayfly::detail {

// Removes the key's entry if it is still `number`, which the caller keeps alive. True if that was a live
// value.
bool erase_node(const Call& call, const Probe& probe, NodeNumber number);

}  // namespace mayfly::detail
