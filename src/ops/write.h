#pragma once

#include "engine.h"
#include "mayfly/detail/write.h"

namespace mayfly::detail {

// Stores a loader's answer, unless a write has voided its flight. The caller has a Call open, and `stored` is
// empty.
Stored store_loaded(Engine& engine, Draft& draft, Flight& flight, Pin* stored);

// A key's entry in its locked chain, if it has one.
struct Slot {
  explicit operator bool() const { return static_cast<bool>(position); }

  Position position;
  NodeRef ref;
};

template <class Matches>
Slot find_locked(const Engine& engine, const Chain& chain, std::uint64_t hash, const Matches& matches) {
  NodeRef ref;
  const Position position = chain.find(tag_of(hash), [&](NodeNumber number) {
    ref = engine.ref(number);
    return ref.node->hash == static_cast<std::uint32_t>(hash) && matches(*ref.node);
  });
  return {.position = position, .ref = position ? ref : NodeRef()};
}

// A write wins over its key's load. The key's chain is locked.
template <class Matches>
void void_flight(const Engine& engine, std::uint64_t hash, const Matches& matches) {
  if (Flights* const flights = engine.flights_if_any(); flights != nullptr && flights->may_have(hash))
      [[unlikely]] {
    const Matches spilled = matches;
    flights->void_key({.hash = hash, .matches = spilled});
  }
}

// Without it the write could still be in this core's store buffer when the call returns. Two threads that
// each put one key and then get the other could then both read old values.
inline void make_write_visible() { full_fence(); }

inline void file_deadline(Engine& engine, Local& local, const Chain& chain, Nanos deadline) {
  if ((deadline != kNever && engine.due.lower(chain.id(), deadline)) || engine.upkeep.is_stranded())
      [[unlikely]] {
    local.errands.add(Errand::watch_deadline);
  }
}

}  // namespace mayfly::detail
