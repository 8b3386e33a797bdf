#pragma once

#include "engine.h"
#include "mayfly/detail/write.h"

namespace mayfly::detail {

// A node with the same key and no value. It is in no chain, and may outlive the cache.
inline Pin copy_of_key(Engine& engine, const Node& key) {
  Draft draft(*engine.nodes, kNoValue);
  engine.hooks->copy_key(key, draft.node);
  return draft.into_pin();
}

}  // namespace mayfly::detail
