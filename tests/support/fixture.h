#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "mayfly/cache.h"
#include "support/audit.h"
#include "support/threads.h"

namespace mayfly::test {

using namespace std::chrono_literals;

// A cache that has its internals checked when its test ends.
template <class Key, class Value, class... Rest>
struct Audited : Cache<Key, Value, Rest...> {
  using Cache<Key, Value, Rest...>::Cache;
  ~Audited() { EXPECT_EQ(audit(*this), ""); }
};

// Each type of cache takes a second to compile, so most tests make do with these.
using Numbers = Audited<int, int>;
using Texts = Audited<std::string, std::string>;
using Anything = std::shared_ptr<void>;
using Objects = Audited<int, Anything>;

inline constexpr int kMiss = -1;
inline int value_of(const Handle<int>& handle) { return handle ? *handle : kMiss; }

// Stores the keys from 0 up to `count`, each as its own value.
inline void fill(Cache<int, int>& cache, int count, const PutOptions& options = {}) {
  for (int key = 0; key < count; ++key) cache.put(key, key, options);
}

inline Anything on_destruction(std::function<void()> action) {
  return {nullptr, [action = std::move(action)](void* /*none*/) { action(); }};
}

// Makes values, and knows how many of them exist.
class Census {
 public:
  [[nodiscard]] Anything make() const { return shared_; }
  [[nodiscard]] std::size_t alive() const { return static_cast<std::size_t>(shared_.use_count() - 1); }

 private:
  Anything shared_ = std::make_shared<int>();
};

// Runs a test under each kind of eviction, on a manual clock and with no background thread.
class CacheTest : public testing::TestWithParam<Eviction> {
 protected:
  template <class AnyCache = Numbers>
  [[nodiscard]] typename AnyCache::Options with(typename AnyCache::Options options) const {
    options.eviction = GetParam();
    options.clock = clock;
    options.background_cleanup = false;
    options.seed = 1;
    return options;
  }

  void advance_to(std::chrono::nanoseconds time) const { clock->advance(time - clock->now()); }

  // A listener that adds "key=value cause" to what events() returns next.
  auto record() {
    return [this](int key, int value, RemovalCause cause) {
      constexpr std::array kCauses{" expired", " evicted", " replaced", " erased"};
      events_ += (events_.empty() ? "" : ", ") + std::to_string(key) + '=' + std::to_string(value) +
                 kCauses.at(static_cast<std::size_t>(cause));
    };
  }
  std::string events() { return std::exchange(events_, {}); }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();

 private:
  std::string events_;
};

inline std::string eviction_name(const testing::TestParamInfo<Eviction>& info) {
  return info.param == Eviction::lru ? "lru" : "adaptive";
}

// NOLINTBEGIN(bugprone-macro-parentheses): a class name cannot be in parentheses
#define MAYFLY_CACHE_SUITE(Name)    \
  class Name : public CacheTest {}; \
  INSTANTIATE_TEST_SUITE_P(, Name, testing::Values(Eviction::adaptive, Eviction::lru), eviction_name)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace mayfly::test
