#include "expire/lifetimes.h"

#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

#include "load/refresh_time.h"

namespace mayfly::detail {

namespace {

constexpr PutOptions kDefaults;

Nanos nanos_or(const std::optional<Duration>& span, Nanos otherwise) {
  return span ? span->nanos() : otherwise;
}

Nanos share_of(Nanos span, double fraction) {
  const double share = static_cast<double>(span) * fraction;
  return share < static_cast<double>(span) ? static_cast<Nanos>(share) : span;
}

Nanos end_of(Nanos lifetime, Now& now) {
  return lifetime == kNever ? kNever : after(now.start_of(lifetime), lifetime);
}

}  // namespace

Lifetimes::Lifetimes(const Settings& settings, const Layout& layout, std::unique_ptr<LifetimePolicy> policy)
    : layout_(layout),
      policy_(std::move(policy)),
      ttl_(nanos_or(settings.ttl, kNever)),
      idle_(nanos_or(settings.idle_ttl, kNever)),
      grace_(std::max(nanos_or(settings.loading.stale_while_revalidate, 0),
                      nanos_or(settings.loading.stale_if_error, 0))),
      jitter_(settings.ttl_jitter),
      refresh_ahead_(settings.loading.refresh_ahead),
      is_exact_(settings.clock != nullptr),
      policy_needs_(policy_ ? policy_->needs() : PolicyNeeds{}),
      default_shape_(shape_with(kDefaults)),
      defaults_are_plain_(default_shape_ == 0 && jitter_ == 0 && !layout.features().refresh_time) {}

Nanos Lifetimes::ttl_with(const PutOptions& options) const {
  const Nanos given = nanos_or(options.ttl, ttl_);
  return options.ttl_is_cap ? std::min(given, ttl_) : given;
}

Shape Lifetimes::shape_with(const PutOptions& options) const {
  unsigned shape = 0;
  // A write that keeps the lifetime cannot know yet which kind it will find.
  if (options.keep_ttl || nanos_or(options.idle_ttl, idle_) != kNever) shape |= kHasIdle | kHasLimit;
  if (policy_ && (!options.ttl || options.ttl_is_cap)) {
    shape |= kHasPolicy;
    if (ttl_with(options) != kNever) shape |= kHasLimit;
  }
  return static_cast<Shape>(shape);
}

Nanos Lifetimes::jittered(Nanos lifetime, std::uint64_t dice) const {
  if (jitter_ == 0 || lifetime == kNever) return lifetime;
  const double unit = std::ldexp(static_cast<double>(dice), -std::numeric_limits<std::uint64_t>::digits);
  return std::max<Nanos>(1, lifetime - share_of(lifetime, jitter_ * unit));
}

Nanos Lifetimes::idle_deadline(const NodeRef& ref, Now& now) const {
  return ref.has(kHasIdle) ? end_of(layout_.idle(ref), now) : kNever;
}

void Lifetimes::plan_refresh(const NodeRef& ref, Nanos end, Now& now) const {
  if (!layout_.features().refresh_time) return;
  const bool refreshes = refresh_ahead_ != 0 && end != kNever;
  RefreshTime(layout_, ref).plan(refreshes ? end - share_of(end - now.earliest(), refresh_ahead_) : kNever);
}

Nanos Lifetimes::ask_policy_on_write(const NodeRef& ref, const NodeRef* previous, Now& now,
                                     std::uint64_t dice) const {
  PolicyWord* const state = layout_.policy_state(ref);
  for (std::size_t word = 0; word < layout_.features().policy_words; ++word)
    std::construct_at(state + word, 0U);

  const bool has_history = previous != nullptr && previous->has(kHasPolicy);
  const PolicyEntry before = has_history ? policy_entry(*previous, deadline(*previous)) : PolicyEntry{};
  const Nanos asked_at = now.earliest();
  const Nanos answer =
      policy_->on_write(policy_entry(ref, kNever), has_history ? &before : nullptr, asked_at);
  if (answer <= asked_at) return kOver;
  if (answer == kNever) return kNever;
  const Nanos lifetime = jittered(answer - asked_at, dice);
  return after(now.start_of(lifetime), lifetime);
}

Nanos Lifetimes::begin_in_full(NodeRef ref, const PutOptions* given, const NodeRef* previous, Now& now,
                               Random& random) const {
  const PutOptions& options = given != nullptr ? *given : kDefaults;
  const Nanos ttl = ttl_with(options);
  const Nanos idle = ref.has(kHasIdle) ? nanos_or(options.idle_ttl, idle_) : kNever;
  const std::uint64_t dice = jitter_ != 0 ? random.next() : 0;
  const bool has_life = ttl > 0 && idle > 0;

  Nanos fixed_end = has_life ? end_of(jittered(ttl, dice), now) : kOver;
  if (ref.has(kHasLimit)) layout_.limit(ref).store(fixed_end, std::memory_order_relaxed);
  if (ref.has(kHasIdle)) layout_.idle(ref) = has_life ? jittered(idle, dice) : kNever;

  if (ref.has(kHasPolicy)) {
    const Nanos answer = ask_policy_on_write(ref, previous, now, dice);
    fixed_end = std::min(fixed_end, answer);
    if (ref.has(kHasIdle)) layout_.policy_deadline(ref).store(answer, std::memory_order_relaxed);
  }
  if (fixed_end == kOver) return kOver;
  plan_refresh(ref, fixed_end, now);

  const Nanos end = std::min(fixed_end, idle_deadline(ref, now));
  // A node without a value is movable only so that no inline read takes it for a hit.
  const bool movable = idle != kNever || (ref.has(kHasPolicy) && policy_needs_.reads) || !ref.has_value();
  ref.node->deadline.store(movable ? ~end : end, std::memory_order_relaxed);
  return end;
}

Nanos Lifetimes::inherit(NodeRef ref, NodeRef previous, Now& now) const {
  const Nanos word = previous.node->deadline.load();
  Nanos hard_end = is_movable(word) ? limit(previous) : word;
  Nanos policy_end = kPolicyOff;
  if (is_movable(word) && previous.has(kHasPolicy)) {
    policy_end = previous.has(kHasIdle) ? layout_.policy_deadline(previous).load() : ~word;
  }
  if (ref.has(kHasPolicy)) {
    layout_.policy_deadline(ref).store(policy_end, std::memory_order_relaxed);
  } else if (policy_end != kPolicyOff) {
    hard_end = std::min(hard_end, policy_end);
  }
  layout_.limit(ref).store(hard_end, std::memory_order_relaxed);
  layout_.idle(ref) = previous.has(kHasIdle) ? layout_.idle(previous) : kNever;

  const Nanos fixed_end = policy_end == kPolicyOff ? hard_end : std::min(hard_end, policy_end);
  plan_refresh(ref, fixed_end, now);
  const Nanos end = std::min(fixed_end, idle_deadline(ref, now));
  ref.node->deadline.store(is_movable(word) ? ~end : end, std::memory_order_relaxed);
  return end;
}

Nanos Lifetimes::reset(const NodeRef& ref, Nanos ttl, Now& now) const {
  const Nanos hard_end = end_of(ttl, now);
  const bool idles = ref.has(kHasIdle) && layout_.idle(ref) != kNever;
  if (ref.has(kHasPolicy | kHasIdle)) layout_.policy_deadline(ref).store(kPolicyOff);
  if (idles) layout_.limit(ref).store(hard_end);
  plan_refresh(ref, hard_end, now);
  const Nanos end = std::min(hard_end, idle_deadline(ref, now));
  ref.node->deadline.store(idles ? ~end : end);
  return end;
}

bool Lifetimes::is_worth_writing(Nanos held, Nanos wanted, Now& now) const {
  return held != wanted && (is_exact_ || std::abs(wanted - held) > (wanted - now.earliest()) / kRenewalSteps);
}

Nanos Lifetimes::ask_policy_on_read(const NodeRef& ref, Nanos deadline, Now& now, std::uint64_t turn) const {
  const auto ask = [&](Nanos held) {
    PolicyEntry entry = policy_entry(ref, held);
    entry.dice = is_exact_ ? 0 : dice_for(turn);
    const Nanos asked_at = now.start_of(held - now.earliest());
    const Nanos answer = policy_->on_read(entry, asked_at);
    // Never before now: this hit stands, whatever the policy says.
    if (answer <= asked_at) return asked_at;
    return answer < held ? end_of(answer - asked_at, now) : answer;
  };
  if (!ref.has(kHasIdle)) return ask(deadline);

  std::atomic<Nanos>& stored = layout_.policy_deadline(ref);
  Nanos held = stored.load();
  if (held == kPolicyOff) return kNever;
  if (!policy_needs_.reads) return held;
  const Nanos answer = ask(held);
  if (is_worth_writing(held, answer, now)) stored.compare_exchange_strong(held, answer);
  return answer;
}

[[gnu::flatten]] Lifetimes::Hit Lifetimes::hit(const NodeRef& ref, Now& now, std::uint64_t turn) const {
  Nanos word = ref.node->deadline.load();
  for (;; now.forget()) {
    const Nanos end = deadline_in(ref, word);
    if (now.has_reached(end)) return Hit::expired;
    if (!is_movable(word)) return Hit::live;

    Nanos wanted = std::min(limit(ref), idle_deadline(ref, now));
    if (ref.has(kHasPolicy)) {
      wanted = std::min(wanted, ask_policy_on_read(ref, end, now, turn));
    } else if (wanted < end) {
      return Hit::live;  // another thread's reading of the clock was newer
    }
    if (!is_worth_writing(end, wanted, now)) return Hit::live;
    if (ref.node->deadline.compare_exchange_strong(word, ~wanted))
      return wanted < end ? Hit::shortened : Hit::live;
    if (is_movable(word) && ~word >= wanted) return Hit::live;
  }
}

}  // namespace mayfly::detail
