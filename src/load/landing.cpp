#include "load/landing.h"

#include <chrono>
#include <exception>
#include <new>
#include <utility>

#include "mayfly/loaded.h"
#include "platform/platform.h"

namespace mayfly::detail {

Failure make_failure(const std::exception_ptr& error) noexcept {
  try {
    return std::make_shared<const std::exception_ptr>(error);
  } catch (const std::bad_alloc&) {
    static const std::exception_ptr out_of_memory = std::current_exception();
    return {Failure(), &out_of_memory};
  }
}

void Delivered::to(Receiver& receiver, Answer answer) noexcept {
  stale += answer.is_stale ? 1U : 0U;
  try {
    receiver.receive(std::move(answer));
  } catch (...) {
    ++thrown;
  }
}

Delivered Landing::add(Follower follower) {
  {
    const Lock lock(mutex_);
    if (!has_landed_) {
      followers_.push_back(std::move(follower));
      return {};
    }
  }
  Delivered delivered;
  delivered.to(*follower.receiver, answer_for(follower.fallback));
  return delivered;
}

Delivered Landing::land(const Answer& answer, Nanos time) noexcept {
  drop_leader();
  answer_ = answer.share();
  time_ = time;
  std::vector<Follower> followers;
  {
    const Lock lock(mutex_);
    has_landed_ = true;
    followers.swap(followers_);
  }
  landed_.notify_all();

  Delivered delivered;
  for (Follower& follower : followers) delivered.to(*follower.receiver, answer_for(follower.fallback));
  return delivered;
}

bool Landing::wait(Thread& waiter, Nanos give_up) {
  if (!waiter.threads.begin_waiting(waiter, leader_)) throw LoadCycle();
  bool has_landed = false;
  {
    const Lock lock(mutex_);
    while (!has_landed_ && platform::uptime() < give_up) {
      mutex_.wait_for(landed_, std::chrono::nanoseconds(give_up - platform::uptime()));
    }
    has_landed = has_landed_;
  }
  waiter.threads.end_waiting(waiter);
  return has_landed;
}

Answer Landing::answer_for(Fallback& fallback) const { return rescued(answer_.share(), fallback, time_); }

Answer Landing::timeout_for(Fallback& fallback, Nanos time) const {
  return rescued({.failure = make_failure(std::make_exception_ptr(LoadTimeout()))}, fallback, time);
}

Answer Landing::rescued(Answer answer, Fallback& fallback, Nanos time) const {
  if (is_void_.load()) fallback.forbid_stale();
  fallback.rescue(answer, time);
  return answer;
}

}  // namespace mayfly::detail
