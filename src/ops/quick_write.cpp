#include "ops/quick_write.h"

#include "ops/sweep.h"

namespace mayfly::detail {

namespace {

// Without a background thread, the general path sweeps whatever is due.
bool may_begin(const Engine& engine, Now& now) {
  return engine.takes_quick_writes && (engine.settings.background_cleanup || !has_due_entries(engine, now));
}

bool is_clear_of_loads(const Engine& engine, const Incoming& incoming, const Condition& condition) {
  const Flights* const flights = engine.flights_if_any();
  if (condition.flight != nullptr) return !flights->is_void(*condition.flight);
  return flights == nullptr || !flights->may_have(incoming.hash);
}

bool overwrite(Engine& engine, Local& local, const Incoming& incoming, Now& now, const Condition& condition,
               unsigned slot) {
  const Pass pass(engine.gate, local);
  if (!may_begin(engine, now)) [[unlikely]] {
    return false;
  }
  const Chain chain = Chain::try_lock(engine.index, incoming.home);
  const Position position{.bucket = incoming.home.bucket, .slot = slot};
  const NodeNumber number = position.number();
  if (!chain || number == kNoNode) [[unlikely]] {
    return false;
  }
  const Slot old{.position = position, .ref = engine.ref(number)};
  if (old.ref.node->hash != incoming.ref.node->hash ||
      !engine.hooks->same_key(*old.ref.node, *incoming.ref.node) ||
      !is_clear_of_loads(engine, incoming, condition)) [[unlikely]] {
    return false;
  }
  // The chain's hint is no later than the old deadline.
  const Nanos old_word = old.ref.node->deadline.load(std::memory_order_relaxed);
  const bool is_filed = old_word >= 0 && old_word <= incoming.deadline;
  local.bytes.add(incoming.weight - link_over(engine, local, incoming, old, condition, now));
  file_deadline(engine, local, chain, is_filed ? kNever : incoming.deadline);
  return true;
}

bool insert(Engine& engine, Local& local, const Incoming& incoming, Now& now, const Condition& condition) {
  const Pass pass(engine.gate, local);
  if (!may_begin(engine, now) || local.spare_buckets.size() == 0) [[unlikely]] {
    return false;
  }
  engine.evictor.prepare(local.hand, static_cast<std::uint32_t>(incoming.hash));
  if (incoming.deadline != kNever) engine.due.prefetch(incoming.home.id);
  const Chain chain = Chain::try_lock(engine.index, incoming.home);
  if (!chain || chain.has_tag(tag_of(incoming.hash)) || !is_clear_of_loads(engine, incoming, condition))
      [[unlikely]] {
    return false;
  }

  // In this order, since a sweep gives back its room before it says that nothing is due.
  const bool has_due = has_due_entries(engine, now);
  if (engine.table.is_crowded(engine.room.entries.used())) [[unlikely]] {
    return false;
  }
  std::size_t freed = 0;
  if (!engine.room.entries.take(1)) {
    if (!has_due) freed = evict_one(engine, local, {.chain = chain.id()}, now);
    if (freed == 0) [[unlikely]] {
      return false;
    }
  }
  local.bytes.add(incoming.weight - freed);
  link_new(engine, local, incoming, chain, condition);
  file_deadline(engine, local, chain, incoming.deadline);
  return true;
}

[[gnu::noinline, gnu::flatten]] bool overwrite_plainly(Engine& engine, Local& local, const Incoming& incoming,
                                                       Now& now, unsigned slot) {
  return overwrite(engine, local, incoming, now, {}, slot);
}

[[gnu::noinline, gnu::flatten]] bool insert_plainly(Engine& engine, Local& local, const Incoming& incoming,
                                                    Now& now) {
  return insert(engine, local, incoming, now, {});
}

}  // namespace

bool write_quickly(Engine& engine, Local& local, const Incoming& incoming, Now& now) {
  const SlotSet likely_old = incoming.home.bucket->first_with_tag(tag_of(incoming.hash));
  return likely_old ? overwrite_plainly(engine, local, incoming, now, likely_old.first())
                    : insert_plainly(engine, local, incoming, now);
}

[[gnu::flatten]] bool write_loaded_quickly(Engine& engine, Local& local, const Incoming& incoming, Now& now,
                                           Condition condition) {
  if (condition.flight == nullptr) __builtin_unreachable();
  return insert(engine, local, incoming, now, condition);
}

}  // namespace mayfly::detail
