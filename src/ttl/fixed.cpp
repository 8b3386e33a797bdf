#include "mayfly/ttl/detail/maker.h"
#include "ttl/settings.h"
#include "ttl/write_time_policy.h"

namespace mayfly::detail {
namespace {

class FixedPolicy final : public WriteTimePolicy {
 public:
  explicit FixedPolicy(Duration lifetime) : lifetime_(lifetime) {}

  Nanos on_write(const PolicyEntry& entry, const PolicyEntry* /*previous*/, Nanos now) override {
    return deadline_for(entry.scale, now, lifetime_.nanos());
  }

  [[nodiscard]] std::vector<ttl::Lifetime> lifetimes(Nanos /*now*/) const override {
    return {{"from the write", lifetime_}};
  }

 private:
  Duration lifetime_;
};

}  // namespace

PolicyPtr make_policy(const ttl::Fixed& rule, const PolicyContext& /*context*/) {
  require_lifetime(rule.lifetime, "Fixed.lifetime");
  return std::make_unique<FixedPolicy>(rule.lifetime);
}

}  // namespace mayfly::detail
