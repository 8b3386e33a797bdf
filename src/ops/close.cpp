// The end of a cache.
#include <algorithm>

#include "ops/reclaim.h"

namespace mayfly::detail {

namespace {

void drop_entries(const Engine& engine) {
  constexpr std::uint32_t kLookAhead = 4;
  Disposal disposal(*engine.arena);
  const std::uint32_t chains = engine.table.chains();
  for (std::uint32_t id = 0; id < chains; ++id) {
    engine.table.prefetch_nodes(std::min(id + kLookAhead, chains - 1));
    for (const Bucket* bucket = &engine.index.buckets[id]; bucket != nullptr;
         bucket = engine.index.after(*bucket)) {
      for (SlotSet slots = bucket->occupied(); slots; slots.drop_first())
        disposal.drop(bucket->number(slots.first()));
    }
  }
  engine.for_each_local([&](Local& local) {
    for (const NodeNumber number : local.retired) disposal.drop(number);
    local.last_failure.reset();
  });
}

}  // namespace

void close_cache(Core& core) noexcept {
  Engine& engine = Engine::of(core);
  engine.is_closed.store(true);
  if (Local* const local = engine.local_if_known(); local != nullptr && local->depth != 0) {
    local->errands.add(Errand::end_cache);  // from one of its own callbacks, which must return first
  } else {
    std::shared_ptr(engine.lifeline)->close();
  }
}

// Destructors may still call the cache. It looks empty to them, and stores nothing.
void Engine::end() noexcept {
  upkeep.stop();
  has_ended = true;
  takes_quick_writes = false;
  forget_readers();
  roster.hand_over(*arena, [this](std::uint64_t name) { return arena->names_own_node(name); });
  drop_entries(*this);
  for_each_local([this](Local& each) { each.give_back_nodes(*arena); });
  delete this;
}

}  // namespace mayfly::detail
