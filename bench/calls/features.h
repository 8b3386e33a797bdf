#pragma once

#include <mayfly/cache.h>
#include <mayfly/ttl.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/keys.h"
#include "common/measure.h"

namespace bench {

using NumberCache = mayfly::Cache<Numbers::Key, Numbers::Value>;

template <class Cache = NumberCache>
typename Cache::Options usual_options(std::size_t capacity) {
  return {.max_entries = capacity, .ttl = std::chrono::hours(1)};
}

// One change to the usual options.
struct Feature {
  const char* name;
  void (*change)(NumberCache::Options&);

  [[nodiscard]] NumberCache::Options options(std::size_t capacity) const {
    NumberCache::Options changed = usual_options(capacity);
    change(changed);
    return changed;
  }
};

inline void limit_bytes_instead(NumberCache::Options& options) {
  NumberCache sample({.max_bytes = mayfly::unbounded, .weigher = options.weigher});
  sample.put(0, 0);
  options.max_bytes = options.max_entries.value() * sample.bytes();
  options.max_entries = {};
}

inline std::vector<Feature> features() {
  using namespace std::chrono_literals;
  using Options = NumberCache::Options;
  using Number = std::uint64_t;
  namespace ttl = mayfly::ttl;
  return {
      {"usual", [](Options&) {}},
      {"no ttl", [](Options& options) { options.ttl = {}; }},
      {"exact LRU", [](Options& options) { options.eviction = mayfly::Eviction::lru; }},
      {"max_bytes", limit_bytes_instead},
      {"weigher",
       [](Options& options) {
         options.weigher = [](const Number&, const Number&) { return std::size_t{16}; };
         limit_bytes_instead(options);
       }},
      {"idle_ttl", [](Options& options) { options.idle_ttl = 10min; }},
      {"ttl_jitter", [](Options& options) { options.ttl_jitter = 0.1; }},
      {"soft_limit", [](Options& options) { options.soft_limit = 0.9; }},
      {"on_removal",
       [](Options& options) {
         options.on_removal = [](const Number&, const Number& value, mayfly::RemovalCause) { keep(value); };
       }},
      {"no background_cleanup", [](Options& options) { options.background_cleanup = false; }},
      {"refresh_ahead",
       [](Options& options) {
         options.loader = [](const Number& key) { return key; };
         options.refresh_ahead = 0.2;
       }},
      {"stale_if_error", [](Options& options) { options.stale_if_error = 1min; }},
      {"ttl::Fixed", [](Options& options) { options.ttl_policy = ttl::Fixed{}; }},
      {"ttl::Sliding", [](Options& options) { options.ttl_policy = ttl::Sliding{}; }},
      {"ttl::ByFrequency", [](Options& options) { options.ttl_policy = ttl::ByFrequency{}; }},
      {"ttl::ByHitRate", [](Options& options) { options.ttl_policy = ttl::ByHitRate{}; }},
      {"ttl::ByTimeOfDay", [](Options& options) { options.ttl_policy = ttl::ByTimeOfDay{}; }},
      {"ttl::Learned", [](Options& options) { options.ttl_policy = ttl::Learned{.hit_worth = 30min}; }},
      {"ttl::ByChangeRate",
       [](Options& options) { options.ttl_policy = ttl::ByChangeRate{.min_lifetime = 1min}; }},
  };
}

}  // namespace bench
