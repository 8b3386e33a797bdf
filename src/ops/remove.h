// Taking one entry out. All of this runs inside the thread's Pass.
//
// A removed node is announced to the listener, then retired, then reclaimed once no reader holds it.
#pragma once

#include <cstddef>

#include "engine.h"

namespace mayfly::detail {

void grow_removal_lists(const Engine& engine, Local& local);

// The only step that can fail, so it comes before any change.
inline void prepare_removal(const Engine& engine, Local& local) {
  if (local.retired.size() + local.unannounced.size() >= local.retired.capacity() ||
      (engine.announces && local.unannounced.size() == local.unannounced.capacity())) [[unlikely]] {
    grow_removal_lists(engine, local);
  }
}

inline RemovalCause cause_of_removal(const Engine& engine, const NodeRef& ref, RemovalCause if_live,
                                     Now& now) {
  return engine.lifetimes.has_expired(ref, now) ? RemovalCause::expired : if_live;
}

inline void retire(const Engine& engine, Local& local, const NodeRef& ref, RemovalCause cause) {
  constexpr std::size_t kMostRetiredBytes = std::size_t{1} << 20;
  constexpr std::size_t kShareOfLimit = 64;
  if (local.retired.size() == local.retired.capacity()) __builtin_unreachable();
  local.retired.push_back(ref.number);
  local.retired_bytes += std::min(engine.layout().weight(ref), kMostRetiredBytes);
  if (local.retired.size() >= local.reclaim_at ||
      local.retired_bytes >= std::min(kMostRetiredBytes, engine.room.bytes.limit() / kShareOfLimit)) {
    local.errands.add(Errand::reclaim);
  }
  // If the thread now goes quiet, the background destroys what is left and gives back the room.
  const bool leaves_room = cause == RemovalCause::expired || cause == RemovalCause::erased;
  if ((leaves_room || engine.arena->runs_destructors(ref.shape)) && engine.upkeep.lacks_chores()) {
    local.errands.add(Errand::ask_for_chores);
  }
}

// For a node that has just left its slot.
inline void note_removal(const Engine& engine, Local& local, const NodeRef& ref, RemovalCause cause,
                         Credit& credit) {
  credit.entry_left(engine.layout().weight(ref));
  if (ref.has_value()) {
    if (cause == RemovalCause::evicted) local.evicted.add();
    if (cause == RemovalCause::expired) local.expired.add();
    if (engine.announces) {
      local.unannounced.push_back({.number = ref.number, .cause = cause});
      local.callbacks.set();
      local.errands.add(Errand::notify);
      return;
    }
  }
  retire(engine, local, ref, cause);
}

inline void remove(Engine& engine, Local& local, const Chain& chain, Position position, const NodeRef& ref,
                   RemovalCause cause, Credit& credit) {
  prepare_removal(engine, local);
  engine.evictor.depart(local.hand, ref, position.usage().load(std::memory_order_relaxed), cause);
  chain.erase(position, local.spare_buckets);
  note_removal(engine, local, ref, cause, credit);
}

// False if no victim could be locked.
inline bool evict_one(Engine& engine, Local& local, Holding holding, Now& now, Credit& credit) {
  Victim victim;
  if (!engine.evictor.choose(local.hand, holding, now, victim)) return false;
  const NodeRef ref = engine.ref(victim.position().number());
  remove(engine, local, victim.chain(), victim.position(), ref,
         cause_of_removal(engine, ref, RemovalCause::evicted, now), credit);
  return true;
}

}  // namespace mayfly::detail
