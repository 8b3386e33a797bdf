// The type of `Options::ttl_policy`: a rule's settings, from which each cache makes state of its own.
#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "mayfly/detail/expire/lifetime_policy.h"

namespace mayfly::detail {

// Turns a rule into a running policy. <mayfly/ttl.h> defines it, so include that to use any rule.
template <class Entry, class Rule>
struct PolicyMaker;

template <class Entry>
class TtlPolicy {
 public:
  TtlPolicy() = default;

  template <class Rule>
    requires(std::is_class_v<Rule> && !std::same_as<Rule, TtlPolicy> && !std::convertible_to<Rule, Duration>)
  TtlPolicy(Rule rule) : settings_(std::make_shared<const SettingsOf<Rule>>(std::move(rule))) {}

  explicit operator bool() const { return settings_ != nullptr; }

  // The rule, if it is a `Rule`; otherwise null.
  template <class Rule>
  [[nodiscard]] const Rule* target() const {
    const auto* settings = dynamic_cast<const SettingsOf<Rule>*>(settings_.get());
    return settings != nullptr ? &settings->rule : nullptr;
  }

  // Null if there is no rule. Throws std::invalid_argument for bad settings.
  [[nodiscard]] std::unique_ptr<LifetimePolicy> make(const PolicyContext& context) const {
    return settings_ ? settings_->make(context) : nullptr;
  }

 private:
  struct Settings {
    virtual ~Settings() = default;
    [[nodiscard]] virtual std::unique_ptr<LifetimePolicy> make(const PolicyContext& context) const = 0;
  };

  template <class Rule>
  struct SettingsOf final : Settings {
    explicit SettingsOf(Rule given) : rule(std::move(given)) {}
    [[nodiscard]] std::unique_ptr<LifetimePolicy> make(const PolicyContext& context) const override {
      return PolicyMaker<Entry, Rule>::make(rule, context);
    }
    Rule rule;
  };

  std::shared_ptr<const Settings> settings_;
};

}  // namespace mayfly::detail
