// What the cache asks of an adaptive TTL rule. The rules of <mayfly/ttl.h> implement it.
//
// Hooks run outside every lock, on any number of threads at once. The cache caps each answer at the entry's
// maximum age, so no answer can serve data past `Options::ttl`. Entries with an explicit TTL skip the hooks.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "mayfly/duration.h"
#include "mayfly/removal_cause.h"
#include "mayfly/ttl/lifetime.h"

namespace mayfly {
class ManualClock;
}

namespace mayfly::detail {

struct Node;

using PolicyWord = std::atomic<std::uint64_t>;
inline constexpr std::size_t kMaxPolicyWords = 16;

struct Lookups {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
};

struct PolicyContext {
  Nanos max_age = kNever;
  std::uint64_t seed = 0;
  std::shared_ptr<const ManualClock> manual_clock;  // null on real time
  // The cache's totals. Called from on_write, on_miss, on_remove and lifetimes, never before those.
  std::function<std::size_t()> entries = {};
  std::function<Lookups()> lookups = {};
};

// One entry as a hook sees it.
struct PolicyEntry {
  const Node* node;    // the cache's Entry type derives from Node
  PolicyWord* state;   // state_words() words, zero in a new entry
  std::uint32_t hash;  // of the key; seeded and well mixed
  std::size_t bytes;
  Nanos deadline;          // kNever in an entry that is being written
  Nanos limit = kNever;    // where its maximum age ends
  std::uint32_t dice = 0;  // in on_read, random bits for sampling; zero asks that the read be counted exactly
  float scale = 1;         // set by `ttl::scaled`: the rule multiplies its lifetimes by this
};

// The rest of what a policy's shortcut sees. It is passed in two registers.
struct QuickRead {
  std::uint32_t dice;
  bool may_count = true;  // false if on_read may be called all the same, as in a combination
  float scale = 1;
};

// What a policy must be told. The cache may skip the work for anything else.
struct PolicyNeeds {
  bool reads = false;
  bool previous = false;  // in on_write
  bool misses = false;
  bool removals = false;
};

class LifetimePolicy {
 public:
  virtual ~LifetimePolicy() = default;

  [[nodiscard]] virtual std::size_t state_words() const = 0;
  [[nodiscard]] virtual PolicyNeeds needs() const = 0;

  // Each returns the entry's deadline. On real time `now` may trail the clock by a scheduler tick.
  // `previous` is the entry being replaced, if any; it may have expired.
  virtual Nanos on_write(const PolicyEntry& entry, const PolicyEntry* previous, Nanos now) = 0;
  virtual Nanos on_read(const PolicyEntry& entry, Nanos now) = 0;

  // A shortcut for most hits: true only if the read leaves the deadline alone and on_read need not hear of
  // it. After false, on_read gets the same dice and scale.
  [[nodiscard]] virtual bool absorbs_read(PolicyWord* /*state*/, Nanos /*deadline*/, Nanos /*now*/,
                                          QuickRead /*read*/) const {
    return false;
  }

  virtual void on_miss(std::uint32_t /*hash*/, bool /*found_expired*/, Nanos /*now*/) {}
  virtual void on_remove(const PolicyEntry& /*entry*/, RemovalCause /*cause*/, Nanos /*now*/) noexcept {}

  [[nodiscard]] virtual std::vector<ttl::Lifetime> lifetimes(Nanos /*now*/) const { return {}; }
};

}  // namespace mayfly::detail
