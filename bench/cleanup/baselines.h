#pragma once

// Three usual ways to find what is due, each over a std::unordered_map. None takes a lock or keeps an LRU
// order.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <queue>
#include <unordered_map>
#include <utility>
#include <vector>

#include "common/deadline_heap.h"

namespace bench {

using Time = std::chrono::nanoseconds;

struct TimedValue {
  std::uint64_t value;
  Time deadline;
};

class LinearScan {
 public:
  void put(std::uint64_t key, Time deadline) { entries_[key] = {key, deadline}; }
  void cleanup(Time now) {
    std::erase_if(entries_, [now](const auto& entry) { return entry.second.deadline <= now; });
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  std::unordered_map<std::uint64_t, TimedValue> entries_;
};

// Each entry knows its place in the heap.
class IndexedHeap {
 public:
  void put(std::uint64_t key, Time deadline) { heap_.push(entries_[key] = {key, key, deadline}); }
  void cleanup(Time now) {
    while (!heap_.empty() && heap_.soonest().deadline <= now) {
      const std::uint64_t key = heap_.soonest().key;
      heap_.remove(heap_.soonest());
      entries_.erase(key);
    }
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    std::uint64_t key;
    std::uint64_t value;
    Time deadline;
    std::size_t heap_index = 0;
  };

  std::unordered_map<std::uint64_t, Entry> entries_;
  DeadlineHeap<Entry> heap_;
};

// A timer stays in the heap until it is due, and is then checked against its entry.
class LazyHeap {
 public:
  void put(std::uint64_t key, Time deadline) {
    entries_[key] = {key, deadline};
    timers_.emplace(deadline, key);
  }
  void cleanup(Time now) {
    for (; !timers_.empty() && timers_.top().first <= now; timers_.pop()) {
      const auto found = entries_.find(timers_.top().second);
      if (found != entries_.end() && found->second.deadline <= now) entries_.erase(found);
    }
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  using Timer = std::pair<Time, std::uint64_t>;

  std::unordered_map<std::uint64_t, TimedValue> entries_;
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers_;
};

}  // namespace bench
