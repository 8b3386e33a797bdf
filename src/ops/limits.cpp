// Changing the limits, and reading what counts against them.
#include "mayfly/detail/whole_cache.h"
#include "ops/cleanup.h"
#include "validate.h"

namespace mayfly::detail {

namespace {

std::size_t counted_bytes(const Engine& engine) {
  std::size_t total = 0;
  engine.for_each_local([&](const Local& local) { total += local.bytes.get(); });
  return total;
}

template <class Change>
void change_limit(Core& core, Change change) {
  const Call call(core);
  if (call.engine.has_ended) return;
  {
    // No writer is left working to the old limit.
    const Pause pause(call.engine.gate, call.engine.roster, call.local.self);
    change(call.engine, call.local);
    call.engine.allow_quick_writes();
  }
  if (call.engine.room.is_over_limit()) {
    while (trim_some(call, &Room::is_over_limit)) {
    }
    give_back_memory(call);
  }
  if (call.engine.upkeep.lacks_trim() && call.engine.room.is_over_soft_limit())
    call.engine.upkeep.ask_for_trim();
}

}  // namespace

void set_max_entries(Core& core, Limit limit) {
  validate(limit, "max_entries");
  change_limit(core, [&](Engine& engine, Local& /*local*/) { engine.room.entries.set_limit(limit.value()); });
}

void set_max_bytes(Core& core, Limit limit) {
  validate(limit, "max_bytes");
  change_limit(core, [&](Engine& engine, Local& local) {
    Quota& bytes = engine.room.bytes;
    if (bytes.is_limited() && limit.value() == kNoLimit) {
      local.bytes.add(bytes.used() - counted_bytes(engine));
    } else if (!bytes.is_limited() && limit.value() != kNoLimit) {
      if (engine.has_unknown_sizes.load() && engine.room.entries.used() != 0) refuse_unknown_size();
      bytes.set_used(counted_bytes(engine));
    }
    bytes.set_limit(limit.value());
    if (!bytes.is_limited()) bytes.set_used(0);
  });
}

std::size_t bytes_held(const Core& core) {
  const Engine& engine = Engine::of(core);
  if (engine.has_ended) return 0;
  if (engine.room.bytes.is_limited()) return engine.room.bytes.used();
  // A sum taken while others write may catch a removal and miss the addition.
  const std::size_t total = counted_bytes(engine);
  return total > kNoLimit / 2 ? 0 : total;
}

std::size_t entries_held(const Core& core) {
  const Engine& engine = Engine::of(core);
  return engine.has_ended ? 0 : engine.room.entries.used();
}

}  // namespace mayfly::detail
