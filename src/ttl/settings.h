// Checks and labels that the rules' tables share.
#pragma once

#include <cstddef>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "mayfly/duration.h"
#include "mayfly/ttl/lifetime.h"

namespace mayfly::detail {

inline void require_setting(bool holds, std::string_view complaint) {
  if (!holds) throw std::invalid_argument("mayfly: ttl_policy: " + std::string(complaint));
}

inline void require_lifetime(Duration span, std::string_view field) {
  require_setting(span.nanos() > 0, std::string(field) + " must be above zero");
}

template <class... Parts>
std::string label(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// Lifetimes by how high some measure is. Ranks count from the highest tier, and the last is `otherwise`.
class TierTable {
 public:
  template <class Rule>
  TierTable(const Rule& rule, const std::string& name) {
    for (const auto& tier : rule.tiers) {
      const auto over = static_cast<double>(tier.over);
      const std::string field = label(name, ".tiers[", bounds_.size(), "]");
      require_setting(over >= 0, field + ".over must be zero or more");
      require_setting(bounds_.empty() || over < bounds_.back(),
                      field + ".over must be below that of the tier before");
      require_lifetime(tier.lifetime, field + ".lifetime");
      bounds_.push_back(over);
      lifetimes_.push_back(tier.lifetime);
    }
    require_lifetime(rule.otherwise, name + ".otherwise");
    lifetimes_.push_back(rule.otherwise);
  }

  [[nodiscard]] std::size_t rank(double measure) const {
    std::size_t rank = 0;
    while (rank < bounds_.size() && measure <= bounds_[rank]) ++rank;
    return rank;
  }

  [[nodiscard]] Nanos lifetime(std::size_t rank) const { return lifetimes_[rank].nanos(); }

  template <class Describe>
  [[nodiscard]] std::vector<ttl::Lifetime> rows(Describe describe_bound) const {
    std::vector<ttl::Lifetime> rows;
    rows.reserve(lifetimes_.size());
    for (std::size_t rank = 0; rank < lifetimes_.size(); ++rank) {
      rows.push_back({rank < bounds_.size() ? describe_bound(bounds_[rank]) : "otherwise", lifetimes_[rank]});
    }
    return rows;
  }

 private:
  std::vector<double> bounds_;
  std::vector<Duration> lifetimes_;  // one more than the bounds
};

}  // namespace mayfly::detail
