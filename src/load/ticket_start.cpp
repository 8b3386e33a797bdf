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

// False also when it would take more than a glance to tell.
bool is_absent_with_no_writer(const Index& index, std::uint64_t hash) {
  const TableExtent extent = index.extent();
  const Bucket& home = index.buckets[extent.bucket_of(hash)];
  return (home.control.load() & Bucket::kLocked) == 0 && is_plainly_absent(index, extent, home, hash);
}

}  // namespace

Ticket::Ticket(Core& core, std::uint64_t hash, const Node* key, bool is_detached)
    : core_(&core),
      local_(&Engine::of(core).local()),
      flights_(&Engine::of(core).flights()),
      flight_{.hash = hash, .key = key, .leader = &local_->self},
      is_detached_(is_detached) {
  if (is_detached) return;
  enter_call(*local_);
  ++local_->self.errands;  // a listener may wait for this load, so no cleanup() inside it waits for listeners
}

// Flattened for the common miss: the key is absent and nobody else is loading. The rest stays out of line.
[[gnu::flatten]] Ticket::Ticket(Core& core, std::uint64_t hash, const Node& key, Pin&& due)
    : Ticket(core, hash, &key, false) {
  decide(std::move(due));
}

Ticket::Ticket(Core& core, std::uint64_t hash, const Pin& claimed)
    : Ticket(core, hash, claimed.node(), false) {
  lead_refresh(claimed);
}

void Ticket::decide(Pin&& due) {
  Engine& engine = Engine::of(*core_);
  if (due) [[unlikely]] {
    serve_and_refresh(std::move(due), false);
    return;
  }
  // The caller's miss did not say what is there instead of a live value, and only these caches care.
  const bool cares =
      engine.layout().features().refresh_time || engine.reports_misses || flights_->has_remembered();
  bool found_expired = false;
  if (cares && !is_absent_with_no_writer(engine.index, hash()) && answer_from_cache(found_expired)) return;

  leads_ = flights_->list_if_alone(flight_) || list_or_join();
  if (leads_) [[likely]] {
    if (!is_absent_with_no_writer(engine.index, hash()) && answer_if_overtaken()) return;
    start_clock();
  }
  count_miss(engine, *local_, hash(), found_expired);
}

void Ticket::start_clock() {
  is_timed_precisely_ = local_->quick_loads == 0 || is_detached_;
  started_ = read_clock();
}

Nanos Ticket::read_clock() const {
  return is_timed_precisely_ ? core_->time.precise() : core_->time.bounds(local_->time).earliest;
}

Sighting Ticket::look(Access access) const {
  const SameKey same_key{.hooks = *Engine::of(*core_).hooks, .node = key()};
  return look_up(Engine::of(*core_), *local_, {.hash = hash(), .matches = same_key}, access);
}

// True if it listed the flight.
[[gnu::noinline]] bool Ticket::list_or_join() {
  const SameKey same_key{.hooks = *Engine::of(*core_).hooks, .node = key()};
  joined_ = flights_->list_or_join(flight_, {.hash = hash(), .matches = same_key});
  return !joined_;
}

[[gnu::noinline]] bool Ticket::answer_from_cache(bool& found_expired) {
  Sighting seen = look(Access::load);
  found_expired = seen.pin && !seen.is_live;
  return answer_if_live(seen) || answer_if_stale(seen);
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
  if (revalidates) {
    serve_and_refresh(std::move(fallback_.value), true);
  } else {
    answer_ = {.value = std::move(fallback_.value), .is_stale = true};
  }
  return true;
}

// A write or another load may have ended between the caller's miss and the listing of this flight.
[[gnu::noinline]] bool Ticket::answer_if_overtaken() {
  Engine& engine = Engine::of(*core_);
  await_writer(engine, hash());
  if (const Sighting seen = look(Access::peek); !seen.is_live) {
    fallback_ = fallback_on(engine, seen.pin, false);
    return false;
  }
  // Followers may have only what is still live after the last of them has joined.
  flights_->unlist(flight_);
  if (Sighting seen = look(Access::load); answer_if_live(seen)) {
    land(engine.time.precise());
    return true;
  }
  flight_.is_void.store(true);  // since writes can no longer find it
  return false;
}

[[gnu::noinline]] void Ticket::serve_and_refresh(Pin&& value, bool is_stale) {
  Engine& engine = Engine::of(*core_);
  answer_ = {.value = std::move(value), .is_stale = is_stale};
  if (!refresh_time_of(answer_.value).claim(engine.time.precise(), is_stale)) return;
  if (refreshes_in_background(engine.settings)) {
    refresh_in_background(engine, *local_, hash(), answer_.value);
  } else {
    lead_refresh(answer_.value);
  }
}

void Ticket::lead_refresh(const Pin& claimed) {
  Engine& engine = Engine::of(*core_);
  fallback_ = fallback_on(engine, claimed, true);
  is_refresh_ = true;
  {
    const Pass pass(engine.gate, *local_);
    const Chain chain = Chain::lock_home(engine.index, hash());
    if (!chain.find(claimed.number())) return;  // erased or rewritten since the claim
    leads_ = list_or_join();
  }
  joined_.reset();  // its caller has an answer already
  if (!leads_) return;
  local_->refreshes.add();
  start_clock();
}

}  // namespace mayfly::detail
