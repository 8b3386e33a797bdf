#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "mayfly/cache.h"
#include "mayfly/ttl.h"

namespace mayfly::ttl_test {

using namespace std::chrono_literals;
using IntCache = Cache<int, int>;
using std::chrono::nanoseconds;

// A seeded cache on a manual clock, with no limit on entries.
template <class Key, class Value>
struct RigOf {
  using Options = typename Cache<Key, Value>::Options;

  explicit RigOf(Options options, std::chrono::system_clock::time_point wall_start = {})
      : clock(std::make_shared<ManualClock>(wall_start)), cache(completed(std::move(options))) {}

  // Also frees what has expired, so that only a rule's own memory of it remains.
  void advance(Duration span) {
    clock->advance(span);
    cache.cleanup();
  }

  // Zero if the key is absent.
  nanoseconds left(const Key& key) const { return cache.remaining_ttl(key).value_or(0ns); }

  nanoseconds lifetime_of_write(const Key& key, Value value = {}) {
    cache.put(key, std::move(value));
    return left(key);
  }

  void read(const Key& key, int times = 1) const {
    for (; times > 0; --times) cache.get(key);
  }

  // Writes on a miss. True for a hit.
  bool request(const Key& key) {
    if (cache.get(key)) return true;
    cache.put(key, Value());
    return false;
  }

  std::shared_ptr<ManualClock> clock;
  Cache<Key, Value> cache;

 private:
  Options completed(Options options) const {
    options.max_entries = unbounded;
    options.clock = clock;
    options.background_cleanup = false;
    options.seed = 1;
    return options;
  }
};

using Rig = RigOf<int, int>;

// The message with which a cache refuses the rule, or "accepted".
inline std::string refusal(IntCache::TtlPolicy rule) {
  try {
    const Rig rig({.ttl = 1h, .ttl_policy = std::move(rule)});
    return "accepted";
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

}  // namespace mayfly::ttl_test
