// Lets work that no caller is waiting in (the background thread, a refresh, a late completion) visit a cache
// that may be closing. The lifeline outlives the cache.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <optional>

#include "sync/mutex.h"
#include "sync/threads.h"

namespace mayfly::detail {

class Lifeline {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void end() noexcept = 0;
  };

  // While one is true, the owner stays whole.
  class Visit {
   public:
    explicit Visit(Lifeline& lifeline) : lifeline_(lifeline), generation_(lifeline.enter()) {}
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() {
      if (generation_) lifeline_.leave(*generation_);
    }

    explicit operator bool() const { return generation_.has_value(); }

   private:
    Lifeline& lifeline_;
    std::optional<std::uint32_t> generation_;
  };

  Lifeline(Owner& owner, const Threads& threads) : owner_(owner), threads_(threads) {}

  // Refuses new visits, waits for the open ones, and ends the owner.
  void close() noexcept;
  // For a caller that cannot wait: whoever closes the last open visit ends the owner.
  void abandon() noexcept;

 private:
  std::optional<std::uint32_t> enter();
  void leave(std::uint32_t generation) noexcept;
  unsigned& visits() MAYFLY_REQUIRES(mutex_);

  Owner& owner_;
  const Threads& threads_;
  Mutex mutex_;
  std::condition_variable emptied_;
  unsigned visits_ MAYFLY_GUARDED_BY(mutex_) = 0;
  std::uint32_t generation_ MAYFLY_GUARDED_BY(mutex_) = 0;
  bool closed_ MAYFLY_GUARDED_BY(mutex_) = false;
  bool abandoned_ MAYFLY_GUARDED_BY(mutex_) = false;
};

}  // namespace mayfly::detail
