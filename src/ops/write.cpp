#include "ops/write.h"

#include <algorithm>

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

[[gnu::noinline]] Nanos begin_with_policy(Engine& engine, Local& local, const Draft& draft, Now& now) {
  const SameKey same_key{.hooks = *engine.hooks, .node = *draft.node};
  const Sighting seen = look_up(engine, local, {.hash = draft.hash, .matches = same_key}, Access::peek);
  const NodeRef previous = seen.pin ? engine.ref(seen.pin.number()) : NodeRef();
  return engine.lifetimes.begin(engine.ref(draft.number), draft.options, seen.pin ? &previous : nullptr, now,
                                local.random);
}

// One draft on its way into the cache. Nothing out of line is given the address of a member, so that they can
// all stay in registers.
class Write {
 public:
  Write(Engine& engine, Draft& draft, Now& now)
      : engine_(engine),
        local_(static_cast<Local&>(*draft.writer)),
        draft_(draft),
        now_(now),
        hash_(draft.hash),
        added_(draft.node, draft.number, draft.shape),
        home_(engine.index, hash_) {
    __builtin_prefetch(home_.bucket, 1);

    added_.node->hash = static_cast<std::uint32_t>(hash_);
    weight_ = weigh();
    if (added_.has(kHasWeight)) engine.layout().stored_weight(added_) = weight_;
    deadline_ = added_.has(kHasPolicy)
                    ? begin_with_policy(engine, local_, draft, now)
                    : engine.lifetimes.begin(added_, draft.options, nullptr, now, local_.random);
    if (deadline_ != kNever) engine.due.prefetch(home_.id);
  }

  [[nodiscard]] Nanos deadline() const { return deadline_; }

  Stored run(const Condition& condition) {
    if (engine_.has_ended) [[unlikely]] {
      return Stored::refused;
    }
    const Pass pass(engine_.gate, local_);
    if (!engine_.knows_sizes && !has_given_size()) admit_unknown_size();
    if (!engine_.settings.background_cleanup && has_due_entries(engine_, now_)) [[unlikely]] {
      try_sweep_step(engine_, local_, now_);
    }
    keep_table_in_step(engine_, local_);
    engine_.table.overflow().stock(local_.spare_buckets, 1);
    engine_.evictor.prepare(local_.hand, static_cast<std::uint32_t>(hash_));

    for (Backoff backoff;;) {
      if (const Attempt outcome = attempt(condition); outcome < Attempt::must_sweep) [[likely]] {
        return static_cast<Stored>(outcome);
      } else if (outcome == Attempt::must_wait || !sweep()) {
        backoff.wait();
      }
    }
  }

 private:
  enum class Attempt : std::uint8_t {
    stored,
    refused,
    conflict,
    must_sweep,
    must_wait
  };  // begins as Stored does

  [[nodiscard]] bool has_given_size() const { return draft_.options != nullptr && draft_.options->bytes; }

  [[nodiscard]] std::size_t weigh() const {
    if (!added_.has(kHasWeight)) return engine_.layout().footprint(added_.shape);
    if (has_given_size()) return std::max<std::size_t>(1, *draft_.options->bytes);
    if (engine_.settings.has_weigher) return std::max<std::size_t>(1, draft_.measure);
    return engine_.layout().footprint(added_.shape) + draft_.measure;
  }

  void admit_unknown_size() const {
    if (engine_.room.bytes.is_limited()) refuse_unknown_size();
    if (!engine_.has_unknown_sizes.load(std::memory_order_relaxed)) engine_.has_unknown_sizes.store(true);
  }

  // False if another thread is sweeping.
  bool sweep() {
    const Swept swept = try_sweep_step(engine_, local_, now_);
    if (swept == Swept::none) --fruitless_sweeps_left_;
    return swept != Swept::busy;
  }

  // The clock is read under the lock, which is what readers who find the entry expired wait for.
  NodeNumber live_value_in(const Slot& old) {
    if (!old) return kNoNode;
    now_.forget();
    return old.ref.has_value() && !engine_.lifetimes.has_expired(old.ref, now_) ? old.ref.number : kNoNode;
  }

  Attempt attempt(const Condition& condition) {
    Credit credit(engine_.room, local_.bytes);
    const Chain chain = Chain::lock_home(engine_.index, hash_, home_);
    const SameKey same_key{.hooks = *engine_.hooks, .node = *added_.node};
    Slot old = find_locked(engine_, chain, hash_, same_key);

    if (condition.expects && live_value_in(old) != condition.expected) return Attempt::conflict;
    if (condition.flight == nullptr) {
      void_flight(engine_, hash_, same_key);
    } else if (engine_.flights_if_any()->is_void(*condition.flight)) {
      return Attempt::conflict;
    }
    local_.last_written = hash_;

    Nanos deadline = deadline_;
    if (added_.has(kHasIdle) && draft_.options != nullptr && draft_.options->keep_ttl &&
        live_value_in(old) != kNoNode) {
      deadline = engine_.lifetimes.inherit(added_, old.ref, now_);
    }
    if (deadline == Lifetimes::kOver || !engine_.room.could_hold(weight_)) [[unlikely]] {
      if (old) remove(engine_, local_, chain, old.position, old.ref, cause_for(old), credit);
      return Attempt::refused;
    }

    const std::size_t old_weight = old ? engine_.layout().weight(old.ref) : 0;
    const Need need{.entries = old ? 0U : 1U, .bytes = weight_ - std::min(weight_, old_weight)};
    while (!credit.cover(need)) {
      if (fruitless_sweeps_left_ != 0 && has_due_entries(engine_, now_)) [[unlikely]] {
        return Attempt::must_sweep;
      }
      if (credit.cover(need)) [[unlikely]] {  // a sweep has just ended
        break;
      }
      if (!evict_one(engine_, local_, {.chain = chain.id(), .kept = old.ref.number}, now_, credit))
          [[unlikely]] {
        return Attempt::must_wait;
      }
      if (old) old.position = chain.find(old.ref.number);  // an eviction from this chain may have moved it
    }

    if (old) prepare_removal(engine_, local_);
    if (condition.stored != nullptr) *condition.stored = pin_locked(engine_, local_, added_);
    if (old) {
      engine_.evictor.replace(local_.hand, old.position.usage(), old.ref, added_, weight_);
      Chain::replace(old.position, added_.number);
      credit.entry_left(old_weight);
      note_removal(engine_, local_, old.ref, old_weight, cause_for(old));
    } else {
      chain.insert(tag_of(hash_), added_.number, engine_.evictor.admit(local_.hand, added_, weight_),
                   local_.spare_buckets);
    }
    credit.entry_came(weight_);
    file_deadline(engine_, local_, chain, deadline);
    if (condition.flight != nullptr) engine_.flights_if_any()->unlist(*condition.flight);
    note_stored();
    return Attempt::stored;
  }

  RemovalCause cause_for(const Slot& old) {
    return cause_of_removal(engine_, old.ref, RemovalCause::replaced, now_);
  }

  void note_stored() {
    draft_.number = kNoNode;
    if (added_.has_value()) local_.puts.add();
    local_.stash.make_ready(*engine_.arena, added_.shape);
    if (engine_.upkeep.lacks_trim() && engine_.room.is_over_soft_limit()) [[unlikely]] {
      local_.errands.add(Errand::ask_for_trim);
    }
  }

  Engine& engine_;
  Local& local_;
  Draft& draft_;
  Now& now_;
  const std::uint64_t hash_;
  const NodeRef added_;
  const Home home_;
  std::size_t weight_ = 0;
  Nanos deadline_ = kNever;
  unsigned fruitless_sweeps_left_ = 4;
};

Stored write(Engine& engine, Draft& draft, const Condition& condition) {
  Now now(engine.time, draft.writer->time);
  return Write(engine, draft, now).run(condition);
}

void place(Draft& draft, const Engine& engine, Local& local, NodeNumber number) {
  draft.writer = &local;
  draft.number = number;
  draft.node = draft.nodes->node(number);
  engine.arena->prepare({draft.node, number, draft.shape});
}

[[gnu::noinline]] void place_anyhow(Draft& draft, Engine& engine, bool has_value) {
  Local& local = engine.local();
  const bool has_given_size = draft.options != nullptr && draft.options->bytes;
  draft.shape = static_cast<Shape>(engine.lifetimes.shape_for(draft.options) | (has_value ? 0 : kNoValue) |
                                   (has_given_size ? kHasWeight : engine.default_shape & kHasWeight));
  NodeNumber number = local.stash.take_ready(draft.shape);
  if (number == kNoNode) {
    const Pass pass(engine.gate, local);
    number = local.stash.take(*engine.arena, draft.shape);
  }
  place(draft, engine, local, number);
}

}  // namespace

Draft::Draft(Core& core, std::uint64_t key_hash, const PutOptions* given, bool has_value)
    : nodes(core.nodes), options(given), hash(key_hash), shape(Engine::of(core).default_shape) {
  Engine& engine = Engine::of(core);
  if (Local* const local = engine.local_if_direct(); local != nullptr && given == nullptr && has_value)
      [[likely]] {
    if (const NodeNumber ready = local->stash.take_ready(shape); ready != kNoNode) [[likely]] {
      place(*this, engine, *local, ready);
      return;
    }
  }
  place_anyhow(*this, engine, has_value);
}

Draft::Draft(NodeMap& map, Shape its_shape) : nodes(&map), shape(its_shape) {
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
  return write(call.engine, draft, {}) == Stored::yes;
}

[[gnu::flatten]] Stored store_if(Core& core, Draft& draft, NodeNumber expected, Pin* stored) {
  const Call call(Engine::of(core), static_cast<Local&>(*draft.writer));
  return write(call.engine, draft, {.expects = true, .expected = expected, .stored = stored});
}

[[gnu::flatten]] Stored store_loaded(Engine& engine, Draft& draft, Flight& flight, Pin* stored) {
  return write(engine, draft, {.flight = &flight, .stored = stored});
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
  Now now(core.time, call.local.time);
  const Nanos deadline = Write(call.engine, draft, now).deadline();
  const Nanos time = core.time.precise();
  if (const NodeRef ref = call.engine.ref(draft.number); ref.has(kHasPolicy)) {
    lifetimes.policy()->on_remove(lifetimes.policy_entry(ref, deadline), RemovalCause::erased, time);
  }
  return std::chrono::nanoseconds(deadline == kNever ? kNever : std::max<Nanos>(0, deadline - time));
}

}  // namespace mayfly::detail
