// The default executor: a few threads for all caches, which start on demand and end when idle.
#pragma once

#include <deque>
#include <functional>

#include "sync/workers.h"

namespace mayfly::detail {

class RefreshPool final : Workers {
 public:
  static RefreshPool& instance() { return single<RefreshPool>(); }

  // Throws if the queue is full, or if it has no thread. The task must not throw.
  void submit(std::function<void()> task);

 private:
  friend class Workers;

  void work() override MAYFLY_REQUIRES(mutex_);
  void on_threads_lost() override MAYFLY_REQUIRES(mutex_) { idle_ = 0; }

  std::deque<std::function<void()>> tasks_ MAYFLY_GUARDED_BY(mutex_);
  std::size_t idle_ MAYFLY_GUARDED_BY(mutex_) = 0;
};

}  // namespace mayfly::detail
