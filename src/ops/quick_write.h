// The two common writes, in straight lines: an overwrite, and a new key that evicts at most one entry. They
// wait for nothing. Whatever else they meet, they leave the key as it was, for the general path in write.cpp.
#pragma once

#include "ops/link.h"

namespace mayfly::detail {

inline bool is_ordinary(const Engine& engine, const PutOptions* options, const Incoming& incoming) {
  return incoming.deadline != Lifetimes::kOver && incoming.weight <= kHeaviestWithoutLimit &&
         (options == nullptr || !options->keep_ttl) &&
         (knows_size(engine, options) || engine.has_unknown_sizes.load(std::memory_order_relaxed));
}

// Both return whether they stored the entry.
bool write_quickly(Engine& engine, Local& local, const Incoming& incoming, Now& now);
bool write_loaded_quickly(Engine& engine, Local& local, const Incoming& incoming, Now& now,
                          Condition condition);

}  // namespace mayfly::detail
