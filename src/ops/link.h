// The steps of a write that the quick and the general path share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ops/read.h"
#include "ops/remove.h"
#include "ops/write.h"

namespace mayfly::detail {

inline bool gives_size(const PutOptions* options) { return options != nullptr && options->bytes; }
inline bool knows_size(const Engine& engine, const PutOptions* options) {
  return engine.knows_sizes || gives_size(options);
}

// A draft with its weight and lifetime set. That may run a policy, so it comes before any lock.
struct Incoming {
  Incoming(Engine& engine, const Draft& draft, Now& now)
      : hash(draft.hash), home(engine.index, hash), ref(draft.node, draft.number, draft.shape) {
    __builtin_prefetch(home.bucket, 1);
    ref.node->hash = static_cast<std::uint32_t>(hash);
    weight = engine.layout().footprint(ref.shape);
    if (ref.has(kHasWeight)) {
      if (gives_size(draft.options)) {
        weight = std::max<std::size_t>(1, *draft.options->bytes);
      } else {
        weight =
            engine.settings.has_weigher ? std::max<std::size_t>(1, draft.measure) : weight + draft.measure;
      }
      engine.layout().stored_weight(ref) = weight;
    }
    Random& random = static_cast<Local&>(*draft.writer).random;
    deadline = ref.has(kHasPolicy) ? begin_with_policy(engine, draft, now)
                                   : engine.lifetimes.begin(ref, draft.options, nullptr, now, random);
  }

  std::uint64_t hash;
  Home home;
  NodeRef ref;
  std::size_t weight;
  Nanos deadline;

 private:
  static Nanos begin_with_policy(Engine& engine, const Draft& draft, Now& now);
};

// When a write may go ahead, and what else it is for. By default, always and nothing.
struct Condition {
  bool expects = false;
  NodeNumber expected = kNoNode;
  Flight* flight = nullptr;
  Pin* stored = nullptr;
};

inline void note_linked(Engine& engine, Local& local, const Incoming& incoming, const Condition& condition) {
  make_write_visible();
  if (condition.stored != nullptr) *condition.stored = pin_locked(engine, local, incoming.ref);
  if (condition.flight != nullptr) engine.flights_if_any()->unlist(*condition.flight);
  local.last_written = incoming.hash;
  if (incoming.ref.has_value()) local.puts.add();
  if (local.ready.node == nullptr) local.ready = local.stash.take_if_any(*engine.arena, engine.default_shape);
  if (engine.upkeep.lacks_trim() && engine.room.is_over_soft_limit()) [[unlikely]] {
    local.errands.add(Errand::ask_for_trim);
  }
}

// These two need the room, and the chain locked. The first also needs a spare bucket.

inline void link_new(Engine& engine, Local& local, const Incoming& incoming, const Chain& chain,
                     const Condition& condition) {
  chain.insert(tag_of(incoming.hash), incoming.ref.number,
               engine.evictor.admit(local.hand, incoming.ref, incoming.weight), local.spare_buckets);
  note_linked(engine, local, incoming, condition);
}

// Returns the weight of the old entry.
inline std::size_t link_over(Engine& engine, Local& local, const Incoming& incoming, const Slot& old,
                             const Condition& condition, Now& now) {
  prepare_removal(engine, local);
  engine.evictor.replace(local.hand, old.position.usage(), old.ref, incoming.ref, incoming.weight);
  Chain::replace(old.position, incoming.ref.number);
  const std::size_t weight = engine.layout().weight(old.ref);
  note_removal(engine, local, old.ref, weight,
               cause_of_removal(engine, old.ref, RemovalCause::replaced, now));
  note_linked(engine, local, incoming, condition);
  return weight;
}

}  // namespace mayfly::detail
