#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>

#include "common/deadline_heap.h"
#include "common/measure.h"

namespace bench {

// The usual design, as a baseline: a hash map, an LRU list and a min-heap of deadlines under one lock, with a
// cleanup thread.
template <class Kind>
class TextbookCache {
 public:
  using View = typename Kind::View;
  using Value = typename Kind::Value;

  explicit TextbookCache(std::size_t capacity) : capacity_(capacity), cleaner_([this] { clean(); }) {}
  ~TextbookCache() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    stop_.notify_one();
    cleaner_.join();
  }

  // Looks at the value under the lock, which spares a copy.
  bool read(View key) {
    const Clock::time_point now = Clock::now();
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end() || found->second->deadline <= now) return false;
    by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
    keep(Kind::look_at(found->second->value));
    return true;
  }

  void put(View key, Value value, Clock::duration ttl) {
    const Clock::time_point deadline = Clock::now() + ttl;
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      Entry& entry = *found->second;
      entry.value = std::move(value);
      entry.deadline = deadline;
      by_deadline_.reorder(entry);
      by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
      return;
    }
    if (index_.size() == capacity_) remove(by_recency_.back());
    by_recency_.push_front({typename Kind::Key(key), std::move(value), deadline});
    index_.emplace(by_recency_.front().key, by_recency_.begin());
    by_deadline_.push(by_recency_.front());
  }

  std::size_t size() {
    const std::lock_guard lock(mutex_);
    return index_.size();
  }

 private:
  struct Entry {
    typename Kind::Key key;
    Value value;
    Clock::time_point deadline;
    std::size_t heap_index = 0;
  };

  static constexpr std::chrono::seconds kCleanupInterval{1};

  void remove(const Entry& entry) {
    by_deadline_.remove(entry);
    by_recency_.erase(index_.extract(entry.key).mapped());
  }

  void clean() {
    std::unique_lock lock(mutex_);
    while (!stop_.wait_for(lock, kCleanupInterval, [this] { return stopping_; })) {
      const Clock::time_point now = Clock::now();
      while (!by_deadline_.empty() && by_deadline_.soonest().deadline <= now) remove(by_deadline_.soonest());
    }
  }

  const std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::list<Entry> by_recency_;
  std::unordered_map<View, typename std::list<Entry>::iterator> index_;
  DeadlineHeap<Entry> by_deadline_;
  std::thread cleaner_;
};

}  // namespace bench
