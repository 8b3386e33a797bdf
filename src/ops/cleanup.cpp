#include "ops/cleanup.h"

#include "mayfly/detail/whole_cache.h"
#include "ops/reclaim.h"
#include "ops/remove.h"
#include "ops/sweep.h"

namespace mayfly::detail {

namespace {

constexpr std::size_t kTrimStep = 64;

// From inside a callback or loader it does not wait, since the others might be waiting for that.
void await_callbacks(const Call& call) {
  if (call.local.depth > 1 || call.local.self.errands != 0) return;
  call.engine.for_each_local([](const Local& other) {
    const std::uint32_t turn = other.callbacks.get();
    if (!CallbackMark::is_set(turn) || other.self.vanished.load()) return;
    for (Backoff backoff; other.callbacks.get() == turn;) backoff.wait();
  });
}

}  // namespace

bool expire_some(const Call& call, Nanos time) {
  Engine& engine = call.engine;
  const Nanos cutoff = sweep_cutoff(engine, time);
  if (engine.due.earliest() > cutoff) return false;
  {
    const Pass pass(engine.gate, call.local);
    const Lock lock(engine.maintenance);
    sweep_step(engine, call.local, cutoff);
  }
  settle(engine, call.local);
  return engine.due.earliest() <= cutoff;
}

bool shrink_table_some(const Call& call) {
  Engine& engine = call.engine;
  const auto is_sparse = [&] { return engine.table.is_sparse(engine.room.entries.used()); };
  if (!is_sparse()) return false;
  const Pass pass(engine.gate, call.local);
  const Lock lock(engine.maintenance);
  resize_step(engine, call.local);
  return is_sparse();
}

bool trim_some(const Call& call, bool (Room::*is_over)() const) {
  Engine& engine = call.engine;
  Local& local = call.local;
  if (!(engine.room.*is_over)()) return false;
  if (engine.due.earliest() <= sweep_cutoff(engine, engine.time.precise())) {
    expire_some(call, engine.time.precise());
    return (engine.room.*is_over)();
  }
  {
    const Pass pass(engine.gate, local);
    const Lock lock(engine.maintenance);  // or two threads could each evict for the last excess
    Now now(engine.time, local.time);
    Backoff backoff;
    for (std::size_t step = 0; step < kTrimStep && (engine.room.*is_over)(); ++step) {
      if (engine.table.is_sparse(engine.room.entries.used())) resize_step(engine, local);
      Credit credit(engine.room, local.bytes);
      if (!evict_one(engine, local, {}, now, credit)) backoff.wait();
    }
  }
  settle(engine, local);
  return (engine.room.*is_over)();
}

void give_back_memory(const Call& call) {
  if (call.engine.has_ended) return;
  while (shrink_table_some(call)) {
  }
  // Destructors may write to the cache, and leave more to destroy.
  const auto writes = [&] { return call.local.puts.get() + call.engine.room.entries.used(); };
  constexpr unsigned kMostRounds = 8;
  for (unsigned round = 0; round < kMostRounds; ++round) {
    const std::uint64_t before = writes();
    while (reclaim_everywhere(call.engine, call.local)) {
    }
    settle(call.engine, call.local);
    if (call.engine.settings.type.destroy == nullptr || writes() == before) break;
  }
}

void cleanup(Core& core) {
  const Call call(core);
  if (call.engine.has_ended) return;
  const Nanos time = core.time.precise();
  while (expire_some(call, time)) {
  }
  // Bounded, or busy writers could keep it here for good.
  std::size_t steps = (call.engine.room.entries.used() / kTrimStep) + 2;
  while (trim_some(call, &Room::is_over_soft_limit) && --steps != 0) {
  }
  await_callbacks(call);
  give_back_memory(call);
  await_callbacks(call);
}

}  // namespace mayfly::detail
