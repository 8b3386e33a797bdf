// The part of a cache that the inline read path touches. The rest is src/engine.h.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "mayfly/detail/function_ref.h"
#include "mayfly/detail/store/index.h"
#include "mayfly/detail/store/node.h"
#include "mayfly/detail/sync/hazard.h"
#include "mayfly/detail/time_source.h"
#include "mayfly/hash.h"

namespace mayfly::detail {

// A statistic that one thread writes and any thread reads.
class Counter {
 public:
  void add(std::uint64_t amount = 1) { count_.store(get() + amount, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> count_{0};
};

// What one thread keeps in one cache for the inline part of its calls.
struct alignas(kCacheLine) Reader {
  const ThreadRecord* thread = nullptr;
  TimePair time;
  Counter hits;
  Counter misses;
  NodePlace ready;  // a free node of the default shape, if there is one, for its next write
};

struct alignas(kCacheLine) Core {
  Core(std::uint64_t seed, std::shared_ptr<ManualClock> clock);

  // Null if this thread has to ask the compiled code.
  [[nodiscard]] Reader* direct_reader(const ThreadRecord& thread) const {
    Reader* const reader =
        readers[thread.direct_index].load(std::memory_order_acquire);  // pairs with add_local
    if (reader == nullptr) __builtin_unreachable();
    return reader->thread == &thread ? reader : nullptr;
  }

  NodeMap* nodes = nullptr;
  TimeSource time;
  std::atomic<std::uint32_t> tick{0};      // eviction's logical time
  std::atomic<bool> has_deadlines{false};  // only advice: without it, deadlines are checked the long way
  bool reports_misses = false;             // to a TTL policy
  std::uint8_t refresh_word = 0;           // counted back from a node; zero unless the cache refreshes ahead
  Shape default_shape = 0;
  Hasher hasher;
  Index index;
  // By ThreadRecord::direct_index. Never null: unused places point at a reader that belongs to no thread.
  std::array<std::atomic<Reader*>, ThreadRecord::kDirectThreads + 1> readers;
};

// A key as the compiled operations see it.
struct Probe {
  std::uint64_t hash;
  FunctionRef<bool(const Node&)> matches;
};

}  // namespace mayfly::detail
