// Where a flight's followers wait for its answer.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <vector>

#include "mayfly/detail/load/ticket.h"
#include "sync/mutex.h"
#include "sync/threads.h"

namespace mayfly::detail {

// Never fails: without memory, it stands for std::bad_alloc.
Failure make_failure(const std::exception_ptr& error) noexcept;

// What answering some receivers came to, for the statistics.
struct Delivered {
  std::uint64_t stale = 0;
  std::uint64_t thrown = 0;

  void to(Receiver& receiver, Answer answer) noexcept;
};

class Landing {
 public:
  struct Follower {
    std::unique_ptr<Receiver> receiver;
    Fallback fallback;
  };

  explicit Landing(Thread* leader) : leader_(leader) {}

  // The flight goes on without the thread that started it.
  void drop_leader() { leader_.store(nullptr); }

  // Answers the follower now, if the flight has landed.
  Delivered add(Follower follower);

  // `time` is on the cache's clock.
  Delivered land(const Answer& answer, Nanos time) noexcept;

  // False if `give_up` came first on the real clock. Throws LoadCycle if the flight is waiting for `waiter`.
  bool wait(Thread& waiter, Nanos give_up);
  // Once it has landed.
  [[nodiscard]] Answer answer_for(Fallback& fallback) const;

 private:
  std::atomic<Thread*> leader_;
  Mutex mutex_;
  std::condition_variable landed_;
  bool has_landed_ MAYFLY_GUARDED_BY(mutex_) = false;
  std::vector<Follower> followers_ MAYFLY_GUARDED_BY(mutex_);
  // Written once, before `has_landed_`.
  Answer answer_;
  Nanos time_ = 0;
};

}  // namespace mayfly::detail
