#include "expire/scheduler.h"

#include <chrono>
#include <utility>

#include "platform/platform.h"

namespace mayfly::detail {

Job::Job(std::shared_ptr<Lifeline> lifeline, const ManualClock* clock)
    : lifeline_(std::move(lifeline)), clock_(clock) {
  Queue maker;
  place_ = maker.extract(maker.emplace(kNever, this));
}

void Scheduler::run_by(Job& job, Nanos when) noexcept {
  const Lock lock(mutex_);
  enqueue(job, when);
  if (when != kNever) ensure_thread();
}

void Scheduler::forget(Job& job) noexcept {
  const Lock lock(mutex_);
  dequeue(job);
  if (running_job_ == &job) running_job_ = nullptr;
}

void Scheduler::ring(const ManualClock& clock) {
  Scheduler& self = instance();
  const Lock lock(self.mutex_);
  const Nanos now = platform::uptime();
  for (auto place = self.queue_.upper_bound(now); place != self.queue_.end();) {
    Job& job = *(place++)->second;
    if (job.clock_ != &clock) continue;
    self.enqueue(job, now);
    self.ensure_thread();
  }
}

void Scheduler::enqueue(Job& job, Nanos when) {
  if (job.place_.empty() && job.queued_at_->first <= when) return;
  dequeue(job);
  job.place_.key() = when;
  job.queued_at_ = queue_.insert(std::exchange(job.place_, {}));
  if (job.queued_at_ == queue_.begin() && when != kNever) wake_.notify_one();
}

void Scheduler::dequeue(Job& job) {
  if (job.place_.empty()) job.place_ = queue_.extract(job.queued_at_);
}

void Scheduler::ensure_thread() {
  if (threads_ == 0) set_stranded(!start_thread("mayfly"));
}

void Scheduler::set_stranded(bool stranded) {
  for (const auto& [when, job] : queue_) {
    job->is_stranded_.store(stranded && when != kNever, std::memory_order_relaxed);
  }
}

void Scheduler::on_threads_lost() {
  if (threads_ != 0) return;
  if (running_job_ != nullptr) enqueue(*std::exchange(running_job_, nullptr), 0);
  set_stranded(true);
}

void Scheduler::work() {
  while (true) {
    const Nanos due = queue_.empty() || is_forking() ? kNever : queue_.begin()->first;
    if (due == kNever) {
      mutex_.wait(wake_);
    } else if (const Nanos wait = due - platform::uptime(); wait > 0) {
      mutex_.wait_for(wake_, std::chrono::nanoseconds(wait));
    } else {
      Job* const job = running_job_ = queue_.begin()->second;
      dequeue(*job);
      run_unlocked([job, lifeline = job->lifeline_] {
        if (const Lifeline::Visit visit(*lifeline); visit) job->run();
      });
      running_job_ = nullptr;
    }
  }
}

}  // namespace mayfly::detail
