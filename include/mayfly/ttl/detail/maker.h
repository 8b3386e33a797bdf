// From each kind of rule to its running policy. The policies are in src/ttl.
#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "mayfly/detail/expire/ttl_policy.h"
#include "mayfly/ttl/classic.h"
#include "mayfly/ttl/combine.h"
#include "mayfly/ttl/detail/user_policy.h"
#include "mayfly/ttl/detail/value_comparison.h"
#include "mayfly/ttl/learned.h"

namespace mayfly::detail {

using PolicyPtr = std::unique_ptr<LifetimePolicy>;

PolicyPtr make_policy(const ttl::Fixed& rule, const PolicyContext& context);
PolicyPtr make_policy(const ttl::ByFrequency& rule, const PolicyContext& context);
PolicyPtr make_policy(const ttl::Sliding& rule, const PolicyContext& context);
PolicyPtr make_policy(const ttl::ByHitRate& rule, const PolicyContext& context);
PolicyPtr make_policy(const ttl::ByTimeOfDay& rule, const PolicyContext& context);
PolicyPtr make_policy(const ttl::Learned& rule, const PolicyContext& context);
PolicyPtr make_change_rate(const ttl::ByChangeRate& rule, ValueComparison comparison,
                           const PolicyContext& context);
PolicyPtr make_picked(ttl::Pick pick, PolicyPtr first, PolicyPtr second);
PolicyPtr make_scaled(PolicyPtr base, std::function<double()> factor);
PolicyPtr make_scaled(PolicyPtr base, PolicyPtr by, Duration neutral);

template <class Entry, class Rule>
struct PolicyMaker {
  static PolicyPtr make(const Rule& rule, const PolicyContext& context) {
    if constexpr (requires { detail::make_policy(rule, context); }) {
      return detail::make_policy(rule, context);
    } else {
      return std::make_unique<UserPolicy<Entry, Rule>>(rule);
    }
  }
};

template <class Entry>
struct PolicyMaker<Entry, ttl::ByChangeRate> {
  static PolicyPtr make(const ttl::ByChangeRate& rule, const PolicyContext& context) {
    return make_change_rate(rule, compare_values<Entry>(), context);
  }
};

template <class Entry, class Fingerprint>
struct PolicyMaker<Entry, ttl::ByChangeRateOf<Fingerprint>> {
  static PolicyPtr make(const ttl::ByChangeRateOf<Fingerprint>& rule, const PolicyContext& context) {
    return make_change_rate(rule.settings, compare_by<Entry>(rule.fingerprint), context);
  }
};

// A rule that was chosen at run time, as a part of another.
template <class Entry>
struct PolicyMaker<Entry, TtlPolicy<Entry>> {
  static PolicyPtr make(const TtlPolicy<Entry>& rule, const PolicyContext& context) {
    return rule.make(context);
  }
};

template <class Entry, class... Rules>
struct PolicyMaker<Entry, ttl::Picked<Rules...>> {
  static_assert(sizeof...(Rules) > 0, "Give at least one rule to pick from");

  static PolicyPtr make(const ttl::Picked<Rules...>& rule, const PolicyContext& context) {
    PolicyPtr picked;
    std::apply(
        [&](const Rules&... parts) {
          ((picked =
                make_picked(rule.pick, std::move(picked), PolicyMaker<Entry, Rules>::make(parts, context))),
           ...);
        },
        rule.rules);
    return picked;
  }
};

template <class Entry, class Base>
struct PolicyMaker<Entry, ttl::Scaled<Base>> {
  static PolicyPtr make(const ttl::Scaled<Base>& rule, const PolicyContext& context) {
    return make_scaled(PolicyMaker<Entry, Base>::make(rule.base, context), rule.factor);
  }
};

template <class Entry, class Base, class By>
struct PolicyMaker<Entry, ttl::ScaledByRule<Base, By>> {
  static PolicyPtr make(const ttl::ScaledByRule<Base, By>& rule, const PolicyContext& context) {
    return make_scaled(PolicyMaker<Entry, Base>::make(rule.base, context),
                       PolicyMaker<Entry, By>::make(rule.by, context), rule.neutral);
  }
};

}  // namespace mayfly::detail
