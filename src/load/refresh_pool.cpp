#include "load/refresh_pool.h"

#include <chrono>
#include <stdexcept>
#include <utility>

namespace mayfly::detail {

namespace {

constexpr unsigned kMostThreads = 4;
constexpr std::size_t kLongestQueue = 10'000;
constexpr std::chrono::seconds kLongestIdle(10);

}  // namespace

void RefreshPool::submit(std::function<void()> task) {
  const Lock lock(mutex_);
  if (tasks_.size() >= kLongestQueue) throw std::runtime_error("mayfly: too many refreshes are waiting");
  if (tasks_.size() >= idle_ && threads_ < kMostThreads) start_thread("mayfly-refresh");
  if (threads_ == 0) throw std::runtime_error("mayfly: cannot start a thread to refresh on");
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

void RefreshPool::work() {
  while (true) {
    if (tasks_.empty() || is_forking()) {
      ++idle_;
      mutex_.wait_for(wake_, kLongestIdle);
      --idle_;
      if (tasks_.empty()) return;
      continue;
    }
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    // Destroying the task may destroy a key, or end its cache.
    run_unlocked([&task] { std::exchange(task, nullptr)(); });
  }
}

}  // namespace mayfly::detail
