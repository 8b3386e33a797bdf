#include "mayfly/ttl/detail/maker.h"
#include "ttl/settings.h"

namespace mayfly::detail {
namespace {

class SlidingPolicy final : public LifetimePolicy {
 public:
  explicit SlidingPolicy(const ttl::Sliding& rule)
      : base_(rule.base), renewal_margin_(scaled_span(base_.nanos(), rule.renew_below)) {}

  [[nodiscard]] std::size_t state_words() const override { return 0; }
  [[nodiscard]] PolicyNeeds needs() const override { return {.reads = true}; }

  Nanos on_write(const PolicyEntry& entry, const PolicyEntry* /*previous*/, Nanos now) override {
    return deadline_for(entry.scale, now, base_.nanos());
  }

  Nanos on_read(const PolicyEntry& entry, Nanos now) override {
    if (absorbs_read(entry.state, entry.deadline, now, {.dice = entry.dice, .scale = entry.scale}))
      return entry.deadline;
    return deadline_for(entry.scale, now, base_.nanos());
  }

  [[nodiscard]] bool absorbs_read(PolicyWord* /*state*/, Nanos deadline, Nanos now,
                                  QuickRead read) const override {
    return deadline >= deadline_for(read.scale, now, renewal_margin_);
  }

  [[nodiscard]] std::vector<ttl::Lifetime> lifetimes(Nanos /*now*/) const override {
    return {{"from the write or the last renewal", base_}};
  }

 private:
  Duration base_;
  Nanos renewal_margin_;
};

}  // namespace

PolicyPtr make_policy(const ttl::Sliding& rule, const PolicyContext& /*context*/) {
  require_lifetime(rule.base, "Sliding.base");
  require_setting(rule.renew_below > 0 && rule.renew_below <= 1,
                  "Sliding.renew_below must be above 0 and at most 1");
  return std::make_unique<SlidingPolicy>(rule);
}

}  // namespace mayfly::detail
