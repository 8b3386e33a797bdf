#include "ops/call.h"

#include "ops/reclaim.h"
#include "ops/remove.h"

namespace mayfly::detail {

namespace {

void announce(Engine& engine, Local& local, Removal removal) noexcept {
  const NodeRef ref = engine.ref(removal.number);
  if (ref.has(kHasPolicy)) {
    const Lifetimes& lifetimes = engine.lifetimes;
    lifetimes.policy()->on_remove(lifetimes.policy_entry(ref, lifetimes.deadline(ref)), removal.cause,
                                  engine.time.bounds(local.time).earliest);
  }
  if (!engine.settings.has_listener || engine.is_closed.load(std::memory_order_relaxed)) return;
  try {
    engine.hooks->notify(*ref.node, removal.cause, local.key_scratch);
  } catch (...) {
    local.listener_failures.add();
  }
}

// A listener's own writes add to the list, and wait their turn here instead of recursing.
void announce_all(Engine& engine, Local& local) noexcept {
  for (std::size_t next = 0; next != local.unannounced.size();)
    announce(engine, local, local.unannounced[next++]);
  local.errands.take(Errand::notify);

  const Pass pass(engine.gate, local);
  for (const auto [number, cause] : local.unannounced) {
    retire(engine, local, number, engine.layout().weight(engine.ref(number)), cause);
  }
  local.unannounced.clear();
}

}  // namespace

void settle(Engine& engine, Local& local) noexcept {
  while (true) {
    // First, since a listener may block.
    if (local.errands.take(Errand::watch_deadline)) engine.upkeep.watch_deadline();
    if (local.errands.take(Errand::ask_for_chores)) engine.upkeep.ask_for_chores();
    if (local.errands.take(Errand::ask_for_trim)) engine.upkeep.ask_for_trim();
    if (local.is_settling) return;

    if (local.errands.take(Errand::notify)) {
      const Settling settling(local);
      announce_all(engine, local);
    } else if (local.errands.take(Errand::reclaim)) {
      const Settling settling(local);
      reclaim(engine, local);
    } else {
      break;
    }
  }
}

}  // namespace mayfly::detail
