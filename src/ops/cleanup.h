// The steps that cleanup(), resizing and the background thread share.
#pragma once

#include "ops/call.h"

namespace mayfly::detail {

// Each does a bounded amount of work and its callbacks, and returns true if more is left.
bool expire_some(const Call& call, Nanos time);
bool shrink_table_some(const Call& call);
bool trim_some(const Call& call, bool (Room::*is_over)() const);

void give_back_memory(const Call& call);

}  // namespace mayfly::detail
