#pragma once

#include "engine.h"
#include "mayfly/detail/write.h"

namespace mayfly::detail {

// Stores a loader's answer, unless a write has voided its flight. The caller has a Call open, and `stored` is
// empty.
Stored store_loaded(Engine& engine, Draft& draft, Flight& flight, Pin* stored);

// The entry that has the probe's key, in its locked chain.
template <class Matches>
Position find_locked(const Engine& engine, const Chain& chain, std::uint64_t hash, const Matches& matches) {
  return chain.find(tag_of(hash), [&](NodeNumber number) {
    const Node& node = *engine.nodes->node(number);
    return node.hash == static_cast<std::uint32_t>(hash) && matches(node);
  });
}

// A write wins over its key's load. The key's chain is locked.
template <class Matches>
void void_flight(const Engine& engine, std::uint64_t hash, const Matches& matches) {
  if (Flights* const flights = engine.flights_if_any(); flights != nullptr && flights->may_have(hash)) {
    flights->void_key({.hash = hash, .matches = matches});
  }
}

inline void file_deadline(Engine& engine, Local& local, const Chain& chain, Nanos deadline) {
  if ((deadline != kNever && engine.due.lower(chain.id(), deadline)) || engine.upkeep.is_stranded())
      [[unlikely]] {
    local.errands.add(Errand::watch_deadline);
  }
}

}  // namespace mayfly::detail
