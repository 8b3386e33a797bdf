// Where a flight's followers wait for its answer.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <vector>

#include "mayfly/detail/load/ticket.h"
#include "sync/mutex.h"
#include "sync/threads.h"

namespace mayfly::detail {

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

  // A write or erase has voided the flight, and with it the followers' stale values.
  void mark_void() { is_void_.store(true); }

  // Answers the follower now, if the flight has landed.
  Delivered add(Follower follower);

  // `time` is on the cache's clock.
  Delivered land(const Answer& answer, Nanos time) noexcept;

  // False if `give_up` came first on the real clock. Throws LoadCycle if the flight is waiting for `waiter`.
  bool wait(Thread& waiter, Nanos give_up);
  // Once it has landed.
  [[nodiscard]] Answer answer_for(Fallback& fallback) const;
  // For a follower who gave up at `time` on the cache's clock.
  [[nodiscard]] Answer timeout_for(Fallback& fallback, Nanos time) const;

 private:
  [[nodiscard]] Answer rescued(Answer answer, Fallback& fallback, Nanos time) const;

  std::atomic<Thread*> leader_;
  std::atomic<bool> is_void_{false};
  Mutex mutex_;
  std::condition_variable landed_;
  bool has_landed_ MAYFLY_GUARDED_BY(mutex_) = false;
  std::vector<Follower> followers_ MAYFLY_GUARDED_BY(mutex_);
  // Written once, before `has_landed_`.
  Answer answer_;
  Nanos time_ = 0;
};

}  // namespace mayfly::detail
