// The one background thread. It starts when a cache first has work for it, and sleeps until some is due.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "mayfly/clock.h"
#include "mayfly/duration.h"
#include "sync/lifeline.h"
#include "sync/workers.h"

namespace mayfly::detail {

class Job {
 public:
  Job(std::shared_ptr<Lifeline> lifeline, const ManualClock* clock);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  // True if it was waiting for a thread that a fork left behind, or that could not start.
  [[nodiscard]] bool is_stranded() const { return is_stranded_.load(std::memory_order_relaxed); }

 private:
  friend class Scheduler;
  using Queue = std::multimap<Nanos, Job*>;

  // Does a bounded amount of work, and asks for another turn if it needs one.
  virtual void run() noexcept = 0;

  std::shared_ptr<Lifeline> lifeline_;
  const ManualClock* clock_;
  std::atomic<bool> is_stranded_{false};
  // These two under the scheduler's mutex. The job owns its place while it is not queued, so queueing cannot
  // fail.
  Queue::node_type place_;
  Queue::iterator queued_at_;
};

class Scheduler final : Workers {
 public:
  static Scheduler& instance() { return single<Scheduler>(); }

  // Runs the job at `when` on the real clock, or earlier. With kNever, only its manual clock's bell runs it.
  void run_by(Job& job, Nanos when) noexcept;
  void forget(Job& job) noexcept;

  static void ring(const ManualClock& clock);

 private:
  friend class Workers;

  void enqueue(Job& job, Nanos when) MAYFLY_REQUIRES(mutex_);
  void dequeue(Job& job) MAYFLY_REQUIRES(mutex_);
  void ensure_thread() MAYFLY_REQUIRES(mutex_);
  void set_stranded(bool stranded) MAYFLY_REQUIRES(mutex_);
  void work() override MAYFLY_REQUIRES(mutex_);
  void on_threads_lost() override MAYFLY_REQUIRES(mutex_);

  Job::Queue queue_ MAYFLY_GUARDED_BY(mutex_);
  Job* running_job_ MAYFLY_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace mayfly::detail
