#include "ops/read.h"

#include <algorithm>
#include <stdexcept>

#include "mayfly/detail/write.h"

namespace mayfly::detail {

namespace {

HazardSlot& free_slot(Thread& thread) {
  for (HazardSlot& slot : thread.slots) {
    if (slot.is_free()) return slot;
  }
  throw std::length_error("mayfly: key comparisons call caches too deeply");
}

struct Found {
  Pin pin;
  Position position;
  NodeNumber number = kNoNode;
};

// False if a writer got in the way.
[[gnu::always_inline]] inline bool search(const Engine& engine, Thread& thread, const Probe& probe,
                                          Found& found) {
  const TableExtent extent = engine.index.extent();
  Bucket& home = engine.index.buckets[extent.bucket_of(probe.hash)];
  const std::uint32_t version = home.version();
  for (Bucket* bucket = &home; bucket != nullptr;) {
    for (SlotSet slots = bucket->with_tag(tag_of(probe.hash)); slots; slots.drop_first()) {
      if (bucket->number(slots.first()) == kNoNode) continue;
      HazardSlot& hazard = free_slot(thread);
      const NodeNumber number = protect(*engine.nodes, thread, hazard, *bucket, slots.first());
      if (number == kNoNode) return false;
      Pin pin(*engine.nodes, Claim::by_slot(engine.nodes->node(number), hazard));
      if (pin.node()->hash != static_cast<std::uint32_t>(probe.hash) || !probe.matches(*pin.node())) continue;
      const bool is_for_handles = &hazard < &thread.slots[ThreadRecord::kHandleSlots];
      found.pin = is_for_handles ? std::move(pin) : pin.share();
      found.position = {.bucket = bucket, .slot = slots.first()};
      found.number = number;
      return true;
    }
    bucket = engine.index.after(*bucket);
    if (bucket != nullptr && home.version() != version) return false;
  }
  return engine.index.extent() == extent && home.version() == version;
}

// An entry that looked expired may have been replaced or prolonged just in time, by a writer that read the
// clock before this reader did.
bool is_expired_for_good(const Engine& engine, const Found& found, std::uint64_t hash, Now& now) {
  const NodeRef ref = engine.ref(found.number);
  if (!engine.lifetimes.has_expired(ref, now)) return false;
  await_writer(engine, hash);
  return found.position.number() == found.number && engine.lifetimes.has_expired(ref, now);
}

[[gnu::noinline]] bool confirm_live(Engine& engine, Reader& reader, NodeNumber number, Access access) {
  const NodeRef ref = engine.ref(number);
  if (!ref.has_value()) return false;
  Now now(engine.time, reader.time);
  if (access == Access::peek) return !engine.lifetimes.has_expired(ref, now);

  const Lifetimes::Hit hit = engine.lifetimes.hit(ref, now, reader.hits.get());
  // A resize that this misses reads the deadline after publishing its extent.
  if (hit == Lifetimes::Hit::shortened &&
      engine.due.lower(engine.index.extent().bucket_of(ref.node->hash), engine.lifetimes.deadline(ref))) {
    engine.upkeep.watch_deadline();
  }
  return hit != Lifetimes::Hit::expired;
}

// Apart, so that accept() saves fewer registers.
[[gnu::noinline, gnu::flatten]] bool touch(Engine& engine, Reader& reader, NodeNumber number,
                                           std::atomic<Usage>& usage) {
  engine.evictor.touch(static_cast<Local&>(reader).hand, usage, number);
  return true;
}

}  // namespace

void await_writer(const Engine& engine, std::uint64_t hash) {
  for (Backoff backoff;; backoff.wait()) {
    const TableExtent extent = engine.index.extent();
    const bool is_locked =
        (engine.index.buckets[extent.bucket_of(hash)].control.load() & Bucket::kLocked) != 0;
    if (!is_locked && engine.index.extent() == extent) return;
  }
}

Sighting look_up(Engine& engine, Local& local, const Probe& probe, Access access) {
  if (engine.has_ended) return {};
  while (true) {
    Found found;
    if (!search(engine, local.self, probe, found)) continue;
    if (!found.pin) return {};
    if (accept(engine, local, found.number, found.position.usage(), latest_time(engine, local), access)) {
      return {.pin = std::move(found.pin), .is_live = true, .is_hit = true};
    }
    Now now(engine.time, local.time);
    const NodeRef ref = engine.ref(found.number);
    const bool is_live = !is_expired_for_good(engine, found, probe.hash, now);
    if (is_live && (ref.has_value() || engine.lifetimes.has_expired(ref, now))) continue;
    // A loading call has a use for a remembered answer, and for a value that it may serve stale.
    std::atomic<Usage>& usage = found.position.usage();
    if (access == Access::load && (is_live || (ref.has_value() && engine.lifetimes.grace() != 0)) &&
        tick_of(usage.load(std::memory_order_relaxed)) != engine.tick.load(std::memory_order_relaxed)) {
      touch(engine, local, found.number, usage);
    }
    return {.pin = std::move(found.pin), .is_live = is_live};
  }
}

Claim find_anywhere(Core& core, const Probe& probe, Access access) {
  Engine& engine = Engine::of(core);
  Local& local = engine.local();
  Sighting seen = look_up(engine, local, probe, access);
  if (seen.is_hit) return seen.pin.detach();
  if (access == Access::get) count_miss(core, local, probe.hash, seen.pin && !seen.is_live);
  return {};
}

[[gnu::flatten]] bool accept(Core& core, Reader& reader, NodeNumber number, std::atomic<Usage>& usage,
                             Nanos latest, Access access) {
  Engine& engine = Engine::of(core);
  if (!engine.lifetimes.needs_no_care(engine.ref(number), latest, reader, access != Access::peek) &&
      !confirm_live(engine, reader, number, access)) [[unlikely]] {
    return false;
  }
  if (access == Access::peek) return true;
  reader.hits.add();
  if (tick_of(usage.load(std::memory_order_relaxed)) != core.tick.load(std::memory_order_relaxed))
      [[unlikely]] {
    return touch(engine, reader, number, usage);
  }
  return true;
}

void report_miss(Core& core, Reader& reader, std::uint64_t hash, bool found_expired) {
  Engine::of(core).lifetimes.policy()->on_miss(static_cast<std::uint32_t>(hash), found_expired,
                                               core.time.bounds(reader.time).earliest);
}

std::optional<std::chrono::nanoseconds> remaining_ttl(Core& core, const Probe& probe) {
  Engine& engine = Engine::of(core);
  while (true) {
    const Sighting seen = look_up(engine, engine.local(), probe, Access::peek);
    if (!seen.is_hit) return std::nullopt;
    const Nanos deadline = engine.lifetimes.deadline(engine.ref(seen.pin.number()));
    const Nanos left = deadline == kNever ? kNever : deadline - engine.time.precise();
    if (left > 0) return std::chrono::nanoseconds(left);
  }
}

}  // namespace mayfly::detail
