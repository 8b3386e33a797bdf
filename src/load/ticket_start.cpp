// How a ticket decides whether to answer from the cache, follow a flight or lead one.
#include <algorithm>
#include <utility>

#include "load/landing.h"
#include "load/refresh.h"
#include "load/refresh_time.h"
#include "mayfly/detail/load/ticket.h"
#include "ops/call.h"
#include "ops/read.h"

namespace mayfly::detail {

namespace {

Nanos window_end(Nanos deadline, const std::optional<Duration>& window) {
  return window ? after(deadline, window->nanos()) : deadline;
}

Answer answer_in(const Engine& engine, Sighting& live) {
  if (live.is_hit) return {.value = std::move(live.pin)};
  const Failure* const failure = engine.layout().error(engine.ref(live.pin.number()));
  return {.failure = failure != nullptr ? *failure : nullptr};
}

Fallback fallback_on(const Engine& engine, Pin old, bool is_refresh) {
  const LoadSettings& settings = engine.settings.loading;
  const Nanos deadline = engine.lifetimes.deadline(engine.ref(old.number()));
  return {.value = std::move(old),
          .deadline = deadline,
          .usable_until = std::max(window_end(deadline, settings.stale_if_error),
                                   is_refresh ? window_end(deadline, settings.stale_while_revalidate) : 0)};
}

}  // namespace

Ticket::Ticket(Core& core, std::uint64_t hash, const Node* key, bool is_detached)
    : core_(&core),
      local_(&Engine::of(core).local()),
      flight_{.hash = hash, .key = key, .leader = &local_->self},
      is_detached_(is_detached) {
  if (!is_detached) enter_call(*local_);
}

Ticket::Ticket(Core& core, std::uint64_t hash, const Node& key) : Ticket(core, hash, &key, false) {
  decide();
}

Ticket::Ticket(Core& core, std::uint64_t hash, Pin claimed) : Ticket(core, hash, claimed.node(), false) {
  lead_refresh(std::move(claimed));
}

Ticket::~Ticket() {
  if (leads_) [[unlikely]] {  // an exception came between listing the flight and running its loader
    answer_ = {.failure = make_failure(std::make_exception_ptr(LoadAbandoned()))};
    land(kNever);
  }
  if (is_refresh_) release_refresh(fallback_.value);
  if (!is_detached_) leave_call(Engine::of(*core_), *local_);
}

void Ticket::decide() {
  Engine& engine = Engine::of(*core_);
  const bool is_counted = std::exchange(local_->hit_is_counted, false);
  const SameKey same_key{.hooks = *engine.hooks, .node = key()};
  Sighting seen = look_up(engine, *local_, {.hash = hash(), .matches = same_key},
                          is_counted ? Access::peek : Access::load);
  const bool found_expired = seen.pin && !seen.is_live;
  if (!seen.pin || !answer_from(seen, is_counted || seen.is_hit)) lead_or_join(found_expired, is_counted);
}

bool Ticket::answer_from(Sighting& seen, bool is_counted) {
  Engine& engine = Engine::of(*core_);
  const LoadSettings& settings = engine.settings.loading;
  const NodeRef ref = engine.ref(seen.pin.number());

  if (ref.has_value() && engine.layout().features().refresh_time) {
    const Nanos time = engine.time.precise();
    const RefreshTime refresh(engine.layout(), ref);
    if (seen.is_live || time < window_end(engine.lifetimes.deadline(ref), settings.stale_while_revalidate)) {
      if (refresh.claim(time, !seen.is_live)) {
        if (settings.has_loader) {
          refresh_in_background(engine, *local_, hash(), ref.number);
        } else {
          lead_refresh(seen.pin.share());
        }
      }
    } else {
      fallback_ = fallback_on(engine, seen.pin.share(), false);
      if (!settings.error_ttl || !fallback_.is_usable(time) || !refresh.is_backing_off(time)) return false;
    }
    answer_ = {.value = std::move(seen.pin), .is_stale = !seen.is_live};
  } else if (seen.is_live) {
    answer_ = answer_in(engine, seen);
  } else {
    return false;
  }
  if (!is_counted) local_->hits.add();
  return true;
}

void Ticket::lead_or_join(bool found_expired, bool is_counted) {
  Engine& engine = Engine::of(*core_);
  const SameKey same_key{.hooks = *engine.hooks, .node = key()};
  const Probe probe{.hash = hash(), .matches = same_key};
  flights_ = &engine.flights();
  joined_ = flights_->list_or_join(flight_, probe);
  if (!joined_) {
    leads_ = true;
    // A write or another load may have ended since the miss.
    await_writer(engine, hash());
    if (Sighting seen = look_up(engine, *local_, probe, Access::peek); seen.is_live) {
      if (!is_counted) local_->hits.add();
      answer_ = answer_in(engine, seen);
      land(engine.time.precise());
      return;
    }
    start_clock();
  }
  if (!is_counted) count_miss(engine, *local_, hash(), found_expired);
}

void Ticket::lead_refresh(Pin claimed) {
  Engine& engine = Engine::of(*core_);
  fallback_ = fallback_on(engine, std::move(claimed), true);
  is_refresh_ = true;
  flights_ = &engine.flights();
  const SameKey same_key{.hooks = *engine.hooks, .node = key()};
  std::shared_ptr<Landing> ahead;
  {
    const Pass pass(engine.gate, *local_);
    const Chain chain = Chain::lock_home(engine.index, hash());
    if (!chain.find(fallback_.value.number())) return;  // erased or rewritten since the claim
    ahead = flights_->list_or_join(flight_, {.hash = hash(), .matches = same_key});
  }
  if (ahead) return;
  leads_ = true;
  local_->refreshes.add();
  start_clock();
}

}  // namespace mayfly::detail
