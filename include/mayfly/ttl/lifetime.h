#pragma once

#include <string>

#include "mayfly/duration.h"

namespace mayfly::ttl {

// One row of `Cache::ttl_lifetimes()`: what the policy gives to a tier, window or class, before
// `Options::ttl` caps it.
struct Lifetime {
  std::string label;
  Duration lifetime;
  bool in_force = true;  // false for a row that no entry would get now, such as another hour's window
};

}  // namespace mayfly::ttl
