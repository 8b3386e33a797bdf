// How a leader ends its flight, and how a caller gets its answer.
#include <algorithm>
#include <stdexcept>
#include <utility>

#include "load/landing.h"
#include "load/refresh.h"
#include "mayfly/detail/load/ticket.h"
#include "ops/call.h"
#include "ops/write.h"
#include "platform/platform.h"

namespace mayfly::detail {

namespace {

// Two precise readings would cost a quick load more than everything else. So while a thread's loads are this
// quick, it times most of them by the coarse clock, whose rare steps add up to the same total.
constexpr Nanos kQuickLoad = 2'000;
constexpr std::uint8_t kCoarseLoadsInARow = 63;
// Starting a step of the coarse clock early takes well under 1% off a lifetime as long as this.
constexpr Nanos kLongLifetime = 4'000'000'000;

// A weigher cannot be asked without a value, and its unit may not be bytes.
std::size_t weight_without_value(const Engine& engine, std::size_t footprint) {
  constexpr std::size_t kShareOfLimit = 1024;
  return engine.settings.has_weigher ? std::min(footprint, engine.room.bytes.limit() / kShareOfLimit)
                                     : footprint;
}

}  // namespace

[[gnu::always_inline]] inline void Ticket::count_load(Nanos time) noexcept {
  const Nanos spent = std::max<Nanos>(0, time - started_);
  if (spent >= kQuickLoad || gave_short_ttl_) {
    local_->quick_loads = 0;
  } else {
    local_->quick_loads = local_->quick_loads == 0 ? kCoarseLoadsInARow : local_->quick_loads - 1;
  }
  local_->loads.add();
  if (is_timed_) local_->load_nanos.add(static_cast<std::uint64_t>(spent));
}

std::optional<Duration> Ticket::left_of(std::optional<Duration> ttl) {
  if (!ttl || ttl->nanos() <= 0 || ttl == Duration::never()) return ttl;
  gave_short_ttl_ = ttl->nanos() < kLongLifetime;
  return ttl->chrono() - std::chrono::nanoseconds(core_->time.precise() - started_);
}

void Ticket::found(Draft& draft) {
  if (answer_.value) [[unlikely]] {  // the one being refreshed
    answer_ = {};
  }
  if (store_loaded(Engine::of(*core_), draft, flight_, &answer_.value) != Stored::yes) [[unlikely]] {
    answer_.value = draft.into_pin();
  }
  // A write with a long default TTL has just read the coarse clock.
  const bool knows_time = !is_timed_precisely_ && draft.options == nullptr &&
                          core_->time.manual() == nullptr &&
                          Engine::of(*core_).settings.ttl.value_or(Duration()).nanos() >= kLongLifetime &&
                          draft.node->deadline.load(std::memory_order_relaxed) != kNever;
  count_load(knows_time ? local_->time.bounds.earliest : read_clock());
  land();
}

void Ticket::not_found(std::optional<Duration> ttl) {
  ttl = ttl ? left_of(ttl) : Engine::of(*core_).settings.loading.not_found_ttl;
  // With no lifetime nothing is stored, but the old value still goes.
  if (ttl || fallback_.value) remember(nullptr, ttl.value_or(Duration()));
  answer_ = {};
  count_load(read_clock());
  land();
}

void Ticket::failed(Failure failure) noexcept {
  const Engine& engine = Engine::of(*core_);
  const std::optional<Duration>& error_ttl = engine.settings.loading.error_ttl;
  count_load(read_clock());
  local_->load_failures.add();
  answer_ = {.failure = std::move(failure)};

  const Nanos time = engine.time.precise();
  if (flights_->is_void(flight_)) {
    fallback_.forbid_stale();
  } else if (is_refresh_ || (error_ttl && fallback_.is_usable(time))) {
    refresh_time_of(fallback_.value).back_off(time, error_ttl);
    is_refresh_ = false;
  } else if (error_ttl) {
    try {
      remember(answer_.failure, *error_ttl);
    } catch (...) {  // the loader's own exception matters more
    }
  }
  release_refresh();
  land(time);
  fallback_.rescue(answer_, time);
}

void Ticket::remember(const Failure& failure, Duration ttl) {
  Engine& engine = Engine::of(*core_);
  PutOptions options{.ttl = std::min(ttl, engine.settings.ttl.value_or(Duration::never())),
                     .idle_ttl = Duration::never(),
                     .bytes = 0};
  Draft draft(engine, hash(), &options, false);
  const std::size_t heap = engine.hooks->copy_key(key(), draft.node);
  draft.is_built = true;
  const NodeRef ref = engine.ref(draft.number);
  if (failure) engine.layout().error(ref) = new Failure(failure);
  options.bytes = weight_without_value(engine, engine.layout().footprint(ref.shape) + heap);
  flights_->note_remembered();
  store_loaded(engine, draft, flight_, nullptr);
}

void Ticket::land(Nanos time) noexcept {
  leads_ = false;
  flights_->unlist(flight_);
  if (flight_.landing) [[unlikely]] {
    answer_followers(time);
  }
}

[[gnu::noinline]] void Ticket::answer_followers(Nanos time) noexcept {
  const Delivered delivered = flight_.landing->land(answer_, time);
  if (local_ == nullptr) return;
  local_->stale_hits.add(delivered.stale);
  local_->listener_failures.add(delivered.thrown);
}

void Ticket::resolve(Nanos give_up) {
  if (joined_) {
    settle(Engine::of(*core_), *local_);  // a bulk call may owe listeners, which a cleanup() would wait for
    answer_ = joined_->wait(local_->self, give_up) ? joined_->answer_for(fallback_)
                                                   : joined_->timeout_for(fallback_, core_->time.precise());
  }
  if (answer_.failure) [[unlikely]] {
    const bool is_shared = answer_.failure.use_count() > 1;
    const Failure earlier = std::exchange(local_->last_failure, is_shared ? answer_.failure : nullptr);
    std::rethrow_exception(*answer_.failure);
  }
  if (answer_.is_stale) local_->stale_hits.add();
}

void Ticket::release_refresh() noexcept {
  if (std::exchange(is_refresh_, false)) refresh_time_of(fallback_.value).release();
}

Ticket::~Ticket() {
  if (leads_) [[unlikely]] {  // an exception came between listing the flight and running its loader
    answer_ = {.failure = make_failure(std::make_exception_ptr(LoadAbandoned()))};
    land();
  }
  release_refresh();
  if (is_detached_) return;
  --local_->self.errands;
  leave_call(Engine::of(*core_), *local_);
}

Nanos give_up_time(Duration timeout) {
  return after(platform::uptime(), std::max<Nanos>(0, timeout.nanos()));
}

void throw_no_loader() {
  throw std::logic_error("mayfly: get_or_load needs a loader; pass one, or set Options::loader");
}

}  // namespace mayfly::detail
