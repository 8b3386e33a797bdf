#pragma once

#include <string>

#include "mayfly/cache.h"

namespace mayfly {

struct Auditor {
  template <class AnyCache>
  static detail::Core& core_of(const AnyCache& cache) {
    return *cache.core_;
  }
};

namespace test {

std::string audit_core(detail::Core& core);
std::size_t longest_chain_of_core(const detail::Core& core);

// Names a broken invariant of the cache's internals, or returns "". Only the background thread may be busy.
template <class AnyCache>
std::string audit(const AnyCache& cache) {
  return audit_core(Auditor::core_of(cache));
}

// In buckets.
template <class AnyCache>
std::size_t longest_chain(const AnyCache& cache) {
  return longest_chain_of_core(Auditor::core_of(cache));
}

}  // namespace test
}  // namespace mayfly
