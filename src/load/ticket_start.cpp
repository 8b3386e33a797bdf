// How a ticket decides whether to answer from the cache, follow a flight or lead one.
#include <algorithm>
#include <utility>

#include "load/landing.h"
#include "load/refresh.h"
#include "mayfly/detail/load/ticket.h"
#include "ops/call.h"
#include "ops/read.h"

namespace mayfly::detail {

namespace {

Nanos window_end(Nanos deadline, const std::optional<Duration>& window) {
  return window ? after(deadline, window->nanos()) : deadline;
}

// Nothing, unless `old` is a value and the cache may serve it again.
Fallback fallback_on(const Engine& engine, const Pin& old, bool is_refresh) {
  if (!old || !engine.layout().features().refresh_time) return {};
  const NodeRef ref = engine.ref(old.number());
  if (!ref.has_value()) return {};
  const LoadSettings& settings = engine.settings.loading;
  const Nanos deadline = engine.lifetimes.deadline(ref);
  return {.value = old.share(),
          .deadline = deadline,
          .usable_until = std::max(window_end(deadline, settings.stale_if_error),
                                   is_refresh ? window_end(deadline, settings.stale_while_revalidate) : 0)};
}

}  // namespace

Ticket::Ticket(Core& core, std::uint64_t hash, const Node* key, bool is_detached)
    : core_(&core),
      local_(&Engine::of(core).local()),
      flights_(&Engine::of(core).flights()),
      flight_{.hash = hash, .key = key, .leader = &local_->self},
      is_detached_(is_detached) {
  if (!is_detached) enter_call(*local_);
}

Ticket::Ticket(Core& core, std::uint64_t hash, const Node& key, Pin due) : Ticket(core, hash, &key, false) {
  decide(std::move(due));
}

Ticket::Ticket(Core& core, std::uint64_t hash, const Pin& claimed)
    : Ticket(core, hash, claimed.node(), false) {
  lead_refresh(claimed);
}

void Ticket::decide(Pin due) {
  Engine& engine = Engine::of(*core_);
  if (due) {
    answer_.value = std::move(due);
    refresh_answer(engine.time.precise());
    return;
  }
  const SameKey same_key{.hooks = *engine.hooks, .node = key()};
  const Probe probe{.hash = hash(), .matches = same_key};
  bool found_expired = false;
  // The caller's miss did not say what is there instead of a live value, and only these caches care.
  if (engine.layout().features().refresh_time || engine.reports_misses || flights_->has_remembered()) {
    Sighting seen = look_up(engine, *local_, probe, Access::load);
    if (answer_if_live(seen) || answer_if_stale(seen)) return;
    found_expired = static_cast<bool>(seen.pin);
  }

  joined_ = flights_->list_or_join(flight_, probe);
  if (!joined_) {
    leads_ = true;
    if (answer_if_overtaken(probe)) return;
    start_clock();
  }
  count_miss(engine, *local_, hash(), found_expired);
}

bool Ticket::answer_if_live(Sighting& seen) {
  if (seen.is_hit) {
    answer_.value = std::move(seen.pin);
  } else if (seen.is_live) {
    const Engine& engine = Engine::of(*core_);
    if (const Failure* failure = engine.layout().error(engine.ref(seen.pin.number()))) {
      answer_.failure = *failure;
    }
    local_->hits.add();
  }
  return seen.is_live;
}

bool Ticket::answer_if_stale(const Sighting& seen) {
  const Engine& engine = Engine::of(*core_);
  fallback_ = fallback_on(engine, seen.pin, false);
  if (!fallback_.value) return false;

  const LoadSettings& settings = engine.settings.loading;
  const Nanos time = engine.time.precise();
  const bool revalidates = time < window_end(fallback_.deadline, settings.stale_while_revalidate);
  const bool has_just_failed =
      settings.error_ttl && fallback_.is_usable(time) && refresh_time_of(seen.pin).is_backing_off(time);
  if (!revalidates && !has_just_failed) return false;

  local_->hits.add();
  answer_ = {.value = std::move(fallback_.value), .is_stale = true};
  if (revalidates) refresh_answer(time);
  return true;
}

// A write or another load may have ended between the caller's miss and the listing of this flight.
bool Ticket::answer_if_overtaken(const Probe& probe) {
  Engine& engine = Engine::of(*core_);
  await_writer(engine, hash());
  if (const Sighting seen = look_up(engine, *local_, probe, Access::peek); !seen.is_live) [[likely]] {
    if (seen.pin || fallback_.value) fallback_ = fallback_on(engine, seen.pin, false);
    return false;
  }
  // Followers may have only what is still live after the last of them has joined.
  flights_->unlist(flight_);
  if (Sighting seen = look_up(engine, *local_, probe, Access::load); answer_if_live(seen)) {
    land(engine.time.precise());
    return true;
  }
  flight_.is_void.store(true);  // since writes can no longer find it
  return false;
}

void Ticket::refresh_answer(Nanos time) {
  Engine& engine = Engine::of(*core_);
  if (!refresh_time_of(answer_.value).claim(time, answer_.is_stale)) return;
  if (refreshes_in_background(engine.settings)) {
    refresh_in_background(engine, *local_, hash(), answer_.value.share(), time);
  } else {
    lead_refresh(answer_.value);
  }
}

void Ticket::lead_refresh(const Pin& claimed) {
  Engine& engine = Engine::of(*core_);
  fallback_ = fallback_on(engine, claimed, true);
  is_refresh_ = true;
  const SameKey same_key{.hooks = *engine.hooks, .node = key()};
  std::shared_ptr<Landing> ahead;
  {
    const Pass pass(engine.gate, *local_);
    const Chain chain = Chain::lock_home(engine.index, hash());
    if (!chain.find(claimed.number())) return;  // erased or rewritten since the claim
    ahead = flights_->list_or_join(flight_, {.hash = hash(), .matches = same_key});
  }
  if (ahead) return;
  leads_ = true;
  local_->refreshes.add();
  start_clock();
}

}  // namespace mayfly::detail
