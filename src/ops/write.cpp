#include "ops/write.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "ops/call.h"
#include "ops/read.h"
#include "ops/remove.h"
#include "ops/sweep.h"
#include "validate.h"

namespace mayfly::detail {

namespace {

// When a write may go ahead. By default, always.
struct Condition {
  bool expects = false;
  NodeNumber expected = kNoNode;
  Flight* flight = nullptr;
  Pin* stored = nullptr;
};

// One draft on its way into the cache.
class Write {
 public:
  Write(Engine& engine, Draft& draft)
      : engine_(engine),
        local_(static_cast<Local&>(*draft.writer)),
        draft_(draft),
        added_(engine.ref(draft.number)),
        now_(engine.time, local_.time) {
    added_.node->hash = static_cast<std::uint32_t>(draft.hash);
    weight_ = weigh();
    if (added_.has(kHasWeight)) engine_.layout().stored_weight(added_) = weight_;
    deadline_ = added_.has(kHasPolicy) ? begin_with_policy() : begin(nullptr);
  }

  [[nodiscard]] Nanos deadline() const { return deadline_; }

  Stored run(const Condition& condition) {
    if (engine_.has_ended) return Stored::refused;
    const Pass pass(engine_.gate, local_);
    if (size_is_unknown_) admit_unknown_size();
    if (!engine_.settings.background_cleanup && has_due_entries(engine_, now_))
      try_sweep_step(engine_, local_, now_);
    keep_table_in_step(engine_, local_);
    engine_.table.overflow().stock(local_.spare_buckets, 1);
    engine_.evictor.prepare(local_.hand, added_.node->hash);

    unsigned sweeps_left = kFruitlessSweeps;
    for (Backoff backoff;;) {
      const bool sweeps_first = sweeps_left != 0 && has_due_entries(engine_, now_);
      if (const std::optional<Stored> outcome = attempt(condition, sweeps_first)) [[likely]] {
        return *outcome;
      }
      const Swept swept = sweeps_first ? try_sweep_step(engine_, local_, now_) : Swept::busy;
      if (swept == Swept::none) --sweeps_left;
      if (swept == Swept::busy) backoff.wait();
    }
  }

 private:
  static constexpr unsigned kFruitlessSweeps = 4;

  std::size_t weigh() {
    if (draft_.options != nullptr && draft_.options->bytes)
      return std::max<std::size_t>(1, *draft_.options->bytes);
    if (engine_.settings.has_weigher) return std::max<std::size_t>(1, draft_.measure);
    size_is_unknown_ = !engine_.settings.type.is_measurable;
    return engine_.layout().footprint(added_.shape) + draft_.measure;
  }

  void admit_unknown_size() const {
    if (engine_.room.bytes.is_limited()) refuse_unknown_size();
    if (!engine_.has_unknown_sizes.load(std::memory_order_relaxed)) engine_.has_unknown_sizes.store(true);
  }

  [[nodiscard]] SameKey same_key() const { return {.hooks = *engine_.hooks, .node = *added_.node}; }

  Nanos begin(const NodeRef* previous) {
    return engine_.lifetimes.begin(added_, draft_.options, previous, now_, local_.random);
  }

  Nanos begin_with_policy() {
    const Sighting seen =
        look_up(engine_, local_, {.hash = draft_.hash, .matches = same_key()}, Access::peek);
    if (!seen.pin) return begin(nullptr);
    const NodeRef previous = engine_.ref(seen.pin.number());
    return begin(&previous);
  }

  // The clock is read under the lock, which is what readers who find the entry expired wait for.
  NodeNumber live_value_at(Position position) {
    if (!position) return kNoNode;
    const NodeRef ref = engine_.ref(position.number());
    now_.forget();
    return ref.has_value() && !engine_.lifetimes.has_expired(ref, now_) ? ref.number : kNoNode;
  }

  // Nothing if it had to let go of the chain: to sweep, or because every victim was busy.
  std::optional<Stored> attempt(const Condition& condition, bool sweeps_first) {
    Credit credit(engine_.room, local_.bytes);
    const Chain chain = Chain::lock_home(engine_.index, draft_.hash);
    Position position = find_locked(engine_, chain, draft_.hash, same_key());

    if (condition.expects && live_value_at(position) != condition.expected) return Stored::conflict;
    if (condition.flight == nullptr) {
      void_flight(engine_, draft_.hash, same_key());
    } else if (engine_.flights().is_void(*condition.flight)) {
      return Stored::conflict;
    }
    local_.last_written = draft_.hash;

    Nanos deadline = deadline_;
    if (draft_.options != nullptr && draft_.options->keep_ttl && live_value_at(position) != kNoNode) {
      deadline = engine_.lifetimes.inherit(added_, engine_.ref(position.number()), now_);
    }
    if (deadline == Lifetimes::kOver || !engine_.room.could_hold(weight_)) [[unlikely]] {
      if (position) remove_old(chain, position, credit);
      return Stored::refused;
    }

    if (!make_room(chain, position, sweeps_first, credit)) return std::nullopt;
    if (position) prepare_removal(engine_, local_);
    if (condition.stored != nullptr) *condition.stored = pin_locked(engine_, local_, added_);
    link(chain, position, credit);
    file_deadline(engine_, local_, chain, deadline);
    if (condition.flight != nullptr) engine_.flights().unlist(*condition.flight);
    return Stored::yes;
  }

  [[gnu::noinline]] void remove_old(const Chain& chain, Position position, Credit& credit) {
    const NodeRef old = engine_.ref(position.number());
    remove(engine_, local_, chain, position, old,
           cause_of_removal(engine_, old, RemovalCause::replaced, now_), credit);
  }

  bool make_room(const Chain& chain, Position& position, bool sweeps_first, Credit& credit) {
    const NodeNumber old = position ? position.number() : kNoNode;
    const std::size_t freed = position ? engine_.layout().weight(engine_.ref(old)) : 0;
    const Need need{.entries = position ? 0U : 1U, .bytes = weight_ - std::min(weight_, freed)};
    while (!credit.cover(need)) {
      if (sweeps_first || !evict_one(engine_, local_, {.chain = &chain, .kept = old}, now_, credit))
        return false;
      if (position) position = chain.find(old);  // an eviction from this chain may have moved it
    }
    return true;
  }

  void link(const Chain& chain, Position position, Credit& credit) {
    if (position) {
      const NodeRef old = engine_.ref(position.number());
      engine_.evictor.replace(local_.hand, position.usage(), old, added_);
      Chain::replace(position, added_.number);
      note_removal(engine_, local_, old, cause_of_removal(engine_, old, RemovalCause::replaced, now_),
                   credit);
    } else {
      chain.insert(tag_of(draft_.hash), added_.number, engine_.evictor.admit(local_.hand, added_),
                   local_.spare_buckets);
    }
    credit.entry_came(weight_);
    draft_.number = kNoNode;
    if (added_.has_value()) local_.puts.add();
    local_.stash.make_ready(*engine_.arena, added_.shape);
    if (engine_.upkeep.lacks_trim() && engine_.room.is_over_soft_limit())
      local_.errands.add(Errand::ask_for_trim);
  }

  Engine& engine_;
  Local& local_;
  Draft& draft_;
  const NodeRef added_;
  Now now_;
  std::size_t weight_ = 0;
  Nanos deadline_ = kNever;
  bool size_is_unknown_ = false;
};

[[gnu::noinline]] NodeNumber take_node(Engine& engine, Local& local, Shape shape) {
  const Pass pass(engine.gate, local);
  return local.stash.take(*engine.arena, shape);
}

[[gnu::noinline]] Stored write_if(Engine& engine, Draft& draft, const Condition& condition) {
  return Write(engine, draft).run(condition);
}

}  // namespace

Draft::Draft(Core& core, std::uint64_t key_hash, const PutOptions* given, bool has_value)
    : nodes(core.nodes), options(given), hash(key_hash) {
  Engine& engine = Engine::of(core);
  const std::uint32_t home = engine.index.extent().bucket_of(hash);
  __builtin_prefetch(&engine.index.buckets[home], 1);
  engine.due.prefetch(home);

  Local& local = engine.local();
  const auto shape =
      static_cast<Shape>(engine.lifetimes.shape_for(options) | (has_value ? 0 : kNoValue) |
                         (options != nullptr && options->bytes ? kHasWeight : engine.weight_shape));
  writer = &local;
  number = local.stash.take_ready(shape);
  if (number == kNoNode) number = take_node(engine, local, shape);
  const NodeRef ref = engine.ref(number);
  engine.arena->prepare(ref);
  node = ref.node;
}

Draft::Draft(NodeMap& map, Shape shape) : nodes(&map) {
  auto& arena = static_cast<Arena&>(map);
  NodeList taken;
  arena.take(shape, 1, taken);
  const NodeRef ref(arena, taken.top());
  arena.prepare(ref);
  node = ref.node;
  number = ref.number;
}

[[gnu::flatten]] bool store(Core& core, Draft& draft) {
  const Call call(Engine::of(core), static_cast<Local&>(*draft.writer));
  return Write(call.engine, draft).run({}) == Stored::yes;
}

Stored store_if(Core& core, Draft& draft, NodeNumber expected, Pin* stored) {
  const Call call(Engine::of(core), static_cast<Local&>(*draft.writer));
  return write_if(call.engine, draft, {.expects = true, .expected = expected, .stored = stored});
}

[[gnu::flatten]] Stored store_loaded(Engine& engine, Draft& draft, Flight& flight, Pin* stored) {
  return Write(engine, draft).run({.flight = &flight, .stored = stored});
}

void note_conflict(Core& core, std::uint64_t hash, unsigned& own_conflicts) {
  constexpr unsigned kBeyondChance = 64;
  const bool wrote_it = std::exchange(Engine::of(core).local().last_written, ~hash) == hash;
  own_conflicts = wrote_it ? own_conflicts + 1 : 0;
  if (own_conflicts == kBeyondChance)
    throw std::logic_error("mayfly: compute's function must not write its own key");
}

std::chrono::nanoseconds offered_ttl(Core& core, Draft& draft) {
  const Call call(core);
  const Lifetimes& lifetimes = call.engine.lifetimes;
  const Nanos deadline = Write(call.engine, draft).deadline();
  const Nanos time = core.time.precise();
  if (const NodeRef ref = call.engine.ref(draft.number); ref.has(kHasPolicy)) {
    lifetimes.policy()->on_remove(lifetimes.policy_entry(ref, deadline), RemovalCause::erased, time);
  }
  return std::chrono::nanoseconds(deadline == kNever ? kNever : std::max<Nanos>(0, deadline - time));
}

}  // namespace mayfly::detail
