#include "ops/upkeep.h"

#include <exception>

#include "ops/cleanup.h"
#include "ops/reclaim.h"
#include "platform/platform.h"

namespace mayfly::detail {

namespace {

// Wake-ups fall on this grid, so that many deadlines and many caches share one.
constexpr Nanos kGrid = 100'000'000;
constexpr Nanos kChoresDelay = 500'000'000;

// Under the lock, since a sweep raises the earliest deadline for a moment before it checks it.
Nanos settled_earliest(Engine& engine) {
  const Lock lock(engine.maintenance);
  return engine.due.earliest();
}

}  // namespace

Upkeep::Upkeep(Engine& engine)
    : Job(engine.lifeline, engine.time.manual()),
      engine_(engine),
      scheduler_(engine.settings.background_cleanup ? &Scheduler::instance() : nullptr),
      chores_time_(scheduler_ != nullptr ? kNever : 0),
      lacks_trim_(scheduler_ != nullptr && engine.settings.soft_limit < 1) {}

void Upkeep::run_soon_after(Nanos time) noexcept {
  was_scheduled_.store(true, std::memory_order_relaxed);
  scheduler_->run_by(*this, time == kNever ? kNever : after(time / kGrid * kGrid, kGrid));
}

void Upkeep::watch_deadline() noexcept {
  if (!engine_.has_deadlines.load(std::memory_order_relaxed)) engine_.has_deadlines.store(true);
  if (scheduler_ == nullptr) return;
  if (is_stranded()) run_soon_after(0);
  watch(engine_.due.earliest());
}

void Upkeep::watch(Nanos deadline) noexcept {
  const Nanos due = after(deadline, engine_.lifetimes.grace());
  if (due == kNever) return;
  if (engine_.time.manual() == nullptr) {
    run_soon_after(due);
    return;
  }
  run_soon_after(kNever);  // where the bell will find it
  if (!engine_.time.set_alarm(due, bell_)) run_soon_after(0);
}

void Upkeep::ask_for_chores() noexcept {
  const Nanos time = platform::uptime() + kChoresDelay;
  if (Nanos none = kNever; chores_time_.compare_exchange_strong(none, time)) run_soon_after(time);
}

void Upkeep::ask_for_trim() noexcept {
  if (lacks_trim_.exchange(false)) run_soon_after(platform::uptime());
}

void Upkeep::stop() noexcept {
  if (was_scheduled_.load(std::memory_order_relaxed)) scheduler_->forget(*this);
}

bool Upkeep::work_some(const Call& call) {
  bool has_more = expire_some(call, engine_.time.precise());
  has_more |= shrink_table_some(call);
  if (engine_.settings.soft_limit < 1) {
    lacks_trim_.exchange(true);
    has_more |= trim_some(call, &Room::is_over_soft_limit);
  }
  if (chores_time_.load() <= platform::uptime()) {
    chores_time_.store(kNever);
    if (reclaim_everywhere(engine_, call.local)) {
      chores_time_.store(0);
      has_more = true;
    }
  }
  if (!has_more) call.local.errands.add(Errand::reclaim);
  settle(engine_, call.local);
  return has_more;
}

void Upkeep::run() noexcept {
  try {
    const Call call(engine_);
    if (engine_.is_closed.load()) return;
    if (work_some(call)) {
      scheduler_->run_by(*this, platform::uptime());  // behind any other cache that is due
      return;
    }
    if (const Nanos chores = chores_time_.load(); chores != kNever) run_soon_after(chores);
    watch(settled_earliest(engine_));
  } catch (const std::exception&) {  // out of memory
    chores_time_.store(0);
    run_soon_after(platform::uptime() + kChoresDelay);
  }
}

}  // namespace mayfly::detail
