#include "ops/write.h"

#include <algorithm>

#include <stdexcept>

#include "ops/call.h"
#include "ops/link.h"
#include "ops/quick_write.h"
#include "ops/read.h"
#include "ops/remove.h"
#include "ops/sweep.h"
#include "validate.h"

namespace mayfly::detail {

namespace {

// Any write, with every lock waited for and every case handled.
class Write {
 public:
  Write(Engine& engine, const Draft& draft, const Incoming& incoming, Now& now)
      : engine_(engine),
        local_(static_cast<Local&>(*draft.writer)),
        options_(draft.options),
        now_(now),
        incoming_(incoming) {}

  Stored run(const Condition& condition) {
    if (engine_.has_ended) return Stored::refused;
    const Pass pass(engine_.gate, local_);
    if (!knows_size(engine_, options_)) admit_unknown_size();
    if (!engine_.settings.background_cleanup && has_due_entries(engine_, now_))
      try_sweep_step(engine_, local_, now_);
    keep_table_in_step(engine_, local_);
    engine_.table.overflow().stock(local_.spare_buckets, 1);
    engine_.evictor.prepare(local_.hand, static_cast<std::uint32_t>(incoming_.hash));

    for (Backoff backoff;;) {
      const Attempt outcome = attempt(condition);
      if (outcome < Attempt::must_sweep) return static_cast<Stored>(outcome);
      if (outcome == Attempt::must_wait || !sweep()) backoff.wait();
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

  bool is_allowed(const Condition& condition, NodeNumber live_value, const SameKey& same_key) {
    if (condition.expects && live_value != condition.expected) return false;
    if (condition.flight != nullptr) return !engine_.flights().is_void(*condition.flight);
    void_flight(engine_, incoming_.hash, same_key);
    return true;
  }

  // Holds the room in `credit` if it returns Attempt::stored.
  Attempt make_room(const Chain& chain, Slot& old, Credit& credit) {
    const std::size_t freed = old ? engine_.layout().weight(old.ref) : 0;
    const Need need{.entries = old ? 0U : 1U, .bytes = incoming_.weight - std::min(incoming_.weight, freed)};
    while (!credit.cover(need)) {
      if (fruitless_sweeps_left_ != 0 && has_due_entries(engine_, now_)) return Attempt::must_sweep;
      if (credit.cover(need)) break;  // a sweep has just ended
      if (!evict_one(engine_, local_, {.chain = chain.id(), .kept = old.ref.number}, now_, credit)) {
        return Attempt::must_wait;
      }
      if (old) old.position = chain.find(old.ref.number);  // an eviction from this chain may have moved it
    }
    return Attempt::stored;
  }

  Attempt attempt(const Condition& condition) {
    Credit credit(engine_.room, local_.bytes);
    const Chain chain = Chain::lock_home(engine_.index, incoming_.hash, incoming_.home);
    const SameKey same_key{.hooks = *engine_.hooks, .node = *incoming_.ref.node};
    Slot old = find_locked(engine_, chain, incoming_.hash, same_key);
    const bool keeps_ttl = options_ != nullptr && options_->keep_ttl;
    // Asked once: a value that was computed from a live one must inherit its deadline, even if that passes
    // now.
    const NodeNumber live_value = condition.expects || keeps_ttl ? live_value_in(old) : kNoNode;
    if (!is_allowed(condition, live_value, same_key)) return Attempt::conflict;

    const bool inherits = keeps_ttl && live_value != kNoNode;
    const Nanos deadline =
        inherits ? engine_.lifetimes.inherit(incoming_.ref, old.ref, now_) : incoming_.deadline;
    if (deadline == Lifetimes::kOver || !engine_.room.could_hold(incoming_.weight)) [[unlikely]] {
      if (old) {
        credit.entry_left(remove(engine_, local_, chain, old.position, old.ref,
                                 cause_of_removal(engine_, old.ref, RemovalCause::replaced, now_)));
      }
      make_write_visible();
      return Attempt::refused;
    }
    if (const Attempt room = make_room(chain, old, credit); room != Attempt::stored) return room;

    if (old) {
      credit.entry_left(link_over(engine_, local_, incoming_, old, condition, now_));
    } else {
      link_new(engine_, local_, incoming_, chain, condition);
    }
    credit.entry_came(incoming_.weight);
    file_deadline(engine_, local_, chain, deadline);
    return Attempt::stored;
  }

  Engine& engine_;
  Local& local_;
  const PutOptions* options_;
  Now& now_;
  const Incoming& incoming_;
  unsigned fruitless_sweeps_left_ = 4;
};

[[gnu::noinline, gnu::flatten]] Stored write_anyhow(Engine& engine, const Draft& draft,
                                                    const Incoming& incoming, const Condition& condition,
                                                    Now& now) {
  return Write(engine, draft, incoming, now).run(condition);
}

// `condition` is copied, so that a constant one costs nothing on the quick path.
[[gnu::always_inline]] inline Stored write(Engine& engine, Draft& draft, Condition condition) {
  auto& local = static_cast<Local&>(*draft.writer);
  Now now(engine.time, local.time);
  const Incoming incoming(engine, draft, now);
  const bool is_quick =
      !condition.expects && is_ordinary(engine, draft.options, incoming) &&
      (condition.flight != nullptr ? write_loaded_quickly(engine, local, incoming, now, condition)
                                   : write_quickly(engine, local, incoming, now));
  const Stored stored =
      is_quick ? Stored::yes : write_anyhow(engine, draft, incoming, Condition(condition), now);
  if (stored == Stored::yes) draft.number = kNoNode;
  return stored;
}

}  // namespace

[[gnu::noinline]] Nanos Incoming::begin_with_policy(Engine& engine, const Draft& draft, Now& now) {
  auto& local = static_cast<Local&>(*draft.writer);
  const SameKey same_key{.hooks = *engine.hooks, .node = *draft.node};
  const Sighting seen = engine.lifetimes.policy_needs().previous
                            ? look_up(engine, local, {.hash = draft.hash, .matches = same_key}, Access::peek)
                            : Sighting();
  const NodeRef previous = seen.pin ? engine.ref(seen.pin.number()) : NodeRef();
  return engine.lifetimes.begin(engine.ref(draft.number), draft.options, seen.pin ? &previous : nullptr, now,
                                local.random);
}

void Draft::allocate(Core& core, bool has_value) {
  Engine& engine = Engine::of(core);
  Local& local = engine.local();
  writer = &local;
  shape = static_cast<Shape>(engine.lifetimes.shape_for(options) | (has_value ? 0 : kNoValue) |
                             (gives_size(options) ? kHasWeight : core.default_shape & kHasWeight));
  NodePlace place = shape == core.default_shape ? std::exchange(local.ready, {}) : NodePlace();
  if (place.node == nullptr) {
    const Pass pass(engine.gate, local);
    place = local.stash.take(*engine.arena, shape);
  }
  node = place.node;
  number = place.number;
}

Draft::Draft(NodeMap& map, Shape its_shape) : nodes(&map), shape(its_shape) {
  auto& arena = static_cast<Arena&>(map);
  NodeList taken;
  arena.take(shape, 1, taken);
  const NodeRef ref(arena, taken.top().number);
  arena.prepare(ref);
  node = ref.node;
  number = ref.number;
}

[[gnu::flatten]] bool store(Core& core, Draft& draft) {
  const Call call(Engine::of(core), static_cast<Local&>(*draft.writer));
  return write(Engine::of(core), draft, {}) == Stored::yes;
}

Stored store_if(Core& core, Draft& draft, NodeNumber expected, Pin* stored) {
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
  const Nanos deadline = Incoming(call.engine, draft, now).deadline;
  const Nanos time = core.time.precise();
  if (const NodeRef ref = call.engine.ref(draft.number); ref.has(kHasPolicy)) {
    lifetimes.policy()->on_remove(lifetimes.policy_entry(ref, deadline), RemovalCause::erased, time);
  }
  return std::chrono::nanoseconds(deadline == kNever ? kNever : std::max<Nanos>(0, deadline - time));
}

}  // namespace mayfly::detail
