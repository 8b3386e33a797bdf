// A cache's background work, and when it is next needed. A cache with nothing due is not in the scheduler at
// all.
#pragma once

#include <atomic>

#include "expire/scheduler.h"
#include "mayfly/duration.h"

namespace mayfly::detail {

struct Call;
struct Engine;

class Upkeep final : public Job {
 public:
  explicit Upkeep(Engine& engine);

  // After the earliest deadline has been lowered.
  void watch_deadline() noexcept;

  // Chores are destroying what quiet threads have left retired, and returning memory. A writer checks inside
  // its Pass, and the chores clear the request before their Pause, so no request is lost.
  [[nodiscard]] bool lacks_chores() const { return chores_time_.load(std::memory_order_relaxed) == kNever; }
  void ask_for_chores() noexcept;

  [[nodiscard]] bool lacks_trim() const { return lacks_trim_.load(std::memory_order_relaxed); }
  void ask_for_trim() noexcept;

  void stop() noexcept;

 private:
  void run() noexcept override;
  bool work_some(const Call& call);
  void watch(Nanos deadline) noexcept;
  void run_soon_after(Nanos time) noexcept;

  Engine& engine_;
  Scheduler* const scheduler_;  // null without background cleanup
  void (*const bell_)(const ManualClock&) = &Scheduler::ring;
  std::atomic<Nanos> chores_time_;
  std::atomic<bool> lacks_trim_;
  std::atomic<bool> was_scheduled_{false};
};

}  // namespace mayfly::detail
