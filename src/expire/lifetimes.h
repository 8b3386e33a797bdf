// When each entry expires.
//
// A node's deadline is plain, or movable: stored as its complement, and renewed by hits up to the node's
// limit. Whoever finds a movable deadline past makes it plain, so a hit that read the clock earlier cannot
// revive it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

#include "mayfly/detail/core.h"
#include "mayfly/detail/mix.h"
#include "mayfly/detail/settings.h"
#include "now.h"
#include "store/layout.h"

namespace mayfly::detail {

class Lifetimes {
 public:
  // What a hit did to an entry.
  enum class Hit : std::uint8_t { expired, live, shortened };

  Lifetimes(const Settings& settings, const Layout& layout, std::unique_ptr<LifetimePolicy> policy);

  [[nodiscard]] LifetimePolicy* policy() const { return policy_.get(); }
  [[nodiscard]] const PolicyNeeds& policy_needs() const { return policy_needs_; }
  [[nodiscard]] bool hits_may_shorten() const { return policy_needs_.reads; }
  // How long expired entries are kept for loading calls that accept stale values.
  [[nodiscard]] Nanos grace() const { return grace_; }

  [[nodiscard]] Shape shape_for(const PutOptions* options) const {
    return options == nullptr ? default_shape_ : shape_with(*options);
  }

  // Sets the lifetime of a node that is not linked yet, and returns its deadline; kOver if it has none left.
  // `previous` is the entry that it replaces, if the node has a policy.
  Nanos begin(const NodeRef& ref, const PutOptions* options, const NodeRef* previous, Now& now,
              Random& random) const {
    if (options != nullptr || !defaults_are_plain_) return begin_in_full(ref, options, previous, now, random);
    const Nanos deadline = ttl_ == kNever ? kNever : after(now.start_of(ttl_), ttl_);
    ref.node->deadline.store(deadline, std::memory_order_relaxed);
    return deadline;
  }
  static constexpr Nanos kOver = 0;

  // These two need the chain's lock, and return the new deadline.
  Nanos inherit(NodeRef ref, NodeRef previous, Now& now) const;
  Nanos reset(const NodeRef& ref, Nanos ttl, Now& now) const;

  [[nodiscard]] Nanos deadline(const NodeRef& ref) const {
    return deadline_in(ref, ref.node->deadline.load());
  }

  // Once true, it stays true, short of a set_ttl that was already under way.
  bool has_expired(const NodeRef& ref, Now& now) const {
    return ends_by(ref, [&](Nanos deadline) { return now.has_reached(deadline); });
  }
  [[nodiscard]] bool had_expired(const NodeRef& ref, Nanos time) const {
    return ends_by(ref, [time](Nanos deadline) { return deadline <= time; });
  }

  // True only for a value that is far from its deadline, and whose lifetime a hit now would not change.
  // If `is_use`, the policy may have counted the hit.
  bool needs_no_care(const NodeRef& ref, Nanos latest, const Reader& reader, bool is_use) const {
    const Nanos word = ref.node->deadline.load(std::memory_order_relaxed);
    if (!is_movable(word)) return word > latest;
    const unsigned kind = ref.shape & (kHasIdle | kHasPolicy | kNoValue);
    if ((kind != kHasIdle && kind != kHasPolicy) || is_exact_) return false;
    const TimeBounds now = reader.time.bounds;
    if (now.latest != latest) return false;  // the clock was not read
    if (kind == kHasPolicy) {
      // With no idle time, set_ttl leaves the limit alone, so the word is never past it.
      return ~word - now.earliest > kLeastLeftForShortcut &&
             (!is_use || policy_->absorbs_read(layout_.policy_state(ref), ~word, now.earliest,
                                               {.dice = dice_for(reader.hits.get())}));
    }
    const Nanos idle = layout_.idle(ref);
    const Nanos end = limit(ref);
    return std::min(~word, end) > now.latest &&
           (~word >= end ||
            (idle >= Now::kShortLifetime && ~word - now.earliest >= idle - (idle / kRenewalSteps)));
  }

  // `turn` is the reader's count of hits, so that a policy samples here as it did in needs_no_care().
  Hit hit(const NodeRef& ref, Now& now, std::uint64_t turn) const;

  [[nodiscard]] PolicyEntry policy_entry(const NodeRef& ref, Nanos deadline) const {
    return {.node = ref.node,
            .state = layout_.policy_state(ref),
            .hash = ref.node->hash,
            .bytes = layout_.weight(ref),
            .deadline = deadline,
            .limit = limit(ref)};
  }

 private:
  static constexpr Nanos kPolicyOff = -1;  // as a policy deadline
  // A deadline may trail by this share of the time left, so that most hits on a hot entry write nothing.
  static constexpr Nanos kRenewalSteps = 256;
  // With less, a renewal that the coarse clock overlooks could cost over 1% of the lifetime.
  static constexpr Nanos kLeastLeftForShortcut = 4 * TimeSource::kSlack;

  static bool is_movable(Nanos word) { return word < 0; }
  static std::uint32_t dice_for(std::uint64_t turn) { return static_cast<std::uint32_t>(mix(turn)) | 1U; }

  [[nodiscard]] Nanos limit(const NodeRef& ref) const {
    return ref.has(kHasLimit) ? layout_.limit(ref).load() : kNever;
  }
  // A hit that raced set_ttl may have left the word past the limit.
  [[nodiscard]] Nanos deadline_in(const NodeRef& ref, Nanos word) const {
    return is_movable(word) ? std::min(~word, limit(ref)) : word;
  }

  template <class IsPast>
  [[nodiscard]] bool ends_by(const NodeRef& ref, IsPast is_past) const {
    Nanos word = ref.node->deadline.load();
    while (true) {
      const Nanos end = deadline_in(ref, word);
      if (!is_past(end)) return false;
      if (!is_movable(word) || ref.node->deadline.compare_exchange_weak(word, end)) return true;
    }
  }

  [[nodiscard]] Shape shape_with(const PutOptions& options) const;
  [[nodiscard]] Nanos ttl_with(const PutOptions& options) const;
  [[nodiscard]] Nanos jittered(Nanos lifetime, std::uint64_t dice) const;
  Nanos begin_in_full(NodeRef ref, const PutOptions* given, const NodeRef* previous, Now& now,
                      Random& random) const;
  Nanos ask_policy_on_write(const NodeRef& ref, const NodeRef* previous, Now& now, std::uint64_t dice) const;
  Nanos ask_policy_on_read(const NodeRef& ref, Nanos deadline, Now& now, std::uint64_t turn) const;
  [[nodiscard]] bool is_worth_writing(Nanos held, Nanos wanted, Now& now) const;
  Nanos idle_deadline(const NodeRef& ref, Now& now) const;
  void plan_refresh(const NodeRef& ref, Nanos end, Now& now) const;

  const Layout& layout_;
  std::unique_ptr<LifetimePolicy> policy_;
  Nanos ttl_;
  Nanos idle_;
  Nanos grace_;
  double jitter_;
  double refresh_ahead_;
  bool is_exact_;  // on a manual clock
  PolicyNeeds policy_needs_;
  Shape default_shape_;
  bool defaults_are_plain_;
};

}  // namespace mayfly::detail
