// What the cache can say about itself.
#include "engine.h"
#include "mayfly/detail/whole_cache.h"

namespace mayfly::detail {

Stats stats(const Core& core) {
  Stats total;
  Engine::of(core).for_each_local([&](const Local& local) {
    total.hits += local.hits.get();
    total.misses += local.misses.get();
    total.puts += local.puts.get();
    total.evicted += local.evicted.get();
    total.expired += local.expired.get();
    total.listener_failures += local.listener_failures.get();
    total.loads += local.loads.get();
    total.load_failures += local.load_failures.get();
    total.refreshes += local.refreshes.get();
    total.stale_hits += local.stale_hits.get();
    total.load_time += std::chrono::nanoseconds(local.load_nanos.get());
  });
  return total;
}

std::vector<ttl::Lifetime> ttl_lifetimes(const Core& core) {
  const LifetimePolicy* const policy = Engine::of(core).lifetimes.policy();
  return policy != nullptr ? policy->lifetimes(core.time.precise()) : std::vector<ttl::Lifetime>();
}

}  // namespace mayfly::detail
