// Taking one entry out. All of this runs inside the thread's Pass.
//
// A removed node is announced to the listener, then retired, then reclaimed once no reader holds it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "engine.h"

namespace mayfly::detail {

void grow_removal_lists(const Engine& engine, Local& local);

// The only step that can fail, so it comes before any change.
inline void prepare_removal(const Engine& engine, Local& local) {
  if (local.removal_room == 0) [[unlikely]] {
    grow_removal_lists(engine, local);
  }
  --local.removal_room;
}

[[gnu::noinline]] inline bool has_expired(const Engine& engine, NodeRef ref, Now& now) {
  return engine.lifetimes.has_expired(ref, now);
}

inline RemovalCause cause_of_removal(const Engine& engine, const NodeRef& ref, RemovalCause if_live,
                                     Now& now) {
  const Nanos word = ref.node->deadline.load(std::memory_order_relaxed);
  if (now.is_surely_before(word)) [[likely]] {
    return if_live;
  }
  return has_expired(engine, ref, now) ? RemovalCause::expired : if_live;
}

inline constexpr std::size_t kMostRetiredBytes = std::size_t{1} << 20;

// prepare_removal has made the room.
template <class Element>
void push_prepared(std::vector<Element>& list, Element element) {
  if (list.data() + list.size() == list.data() + list.capacity()) __builtin_unreachable();
  list.push_back(element);
}

inline void retire(const Engine& engine, Local& local, NodeNumber number, std::size_t weight,
                   RemovalCause cause) {
  push_prepared(local.retired, number);
  local.retire_budget -=
      static_cast<std::ptrdiff_t>(std::clamp(weight, local.least_charge, kMostRetiredBytes));
  if (local.retire_budget <= 0) [[unlikely]] {
    local.errands.add(Errand::reclaim);
  }
  // If the thread now goes quiet, the background destroys what is left and gives back the room.
  const bool leaves_room = cause == RemovalCause::expired || cause == RemovalCause::erased;
  if ((leaves_room || engine.settings.type.destroy != nullptr) && engine.upkeep.lacks_chores()) [[unlikely]] {
    local.errands.add(Errand::ask_for_chores);
  }
}

// For a node that has just left its slot.
inline void note_removal(const Engine& engine, Local& local, const NodeRef& ref, std::size_t weight,
                         RemovalCause cause) {
  if (ref.has_value()) [[likely]] {
    if (cause == RemovalCause::evicted) local.evicted.add();
    if (cause == RemovalCause::expired) local.expired.add();
    if (engine.announces) {
      push_prepared(local.unannounced, {.number = ref.number, .cause = cause});
      local.callbacks.set();
      local.errands.add(Errand::notify);
      return;
    }
  }
  retire(engine, local, ref.number, weight, cause);
}

// Returns the entry's weight, whose room the caller now holds.
[[nodiscard]] inline std::size_t remove(Engine& engine, Local& local, const Chain& chain, Position position,
                                        const NodeRef& ref, RemovalCause cause) {
  prepare_removal(engine, local);
  engine.evictor.depart(local.hand, ref, position.usage().load(std::memory_order_relaxed), cause);
  chain.erase(position, local.spare_buckets);
  const std::size_t weight = engine.layout().weight(ref);
  note_removal(engine, local, ref, weight, cause);
  return weight;
}

// Returns the victim's weight; zero if none could be locked.
[[nodiscard]] inline std::size_t evict_one(Engine& engine, Local& local, Holding holding, Now& now) {
  Victim victim;
  if (!engine.evictor.choose(local.hand, holding, now, victim)) [[unlikely]] {
    return 0;
  }
  const NodeRef ref = engine.ref(victim.number());
  return remove(engine, local, victim.chain(), victim.position(), ref,
                cause_of_removal(engine, ref, RemovalCause::evicted, now));
}

inline bool evict_one(Engine& engine, Local& local, Holding holding, Now& now, Credit& credit) {
  const std::size_t weight = evict_one(engine, local, holding, now);
  if (weight != 0) credit.entry_left(weight);
  return weight != 0;
}

}  // namespace mayfly::detail
