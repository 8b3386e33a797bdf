// A cache's time: a manual clock, or real time that counts suspension and ignores wall-clock steps.
//
// The precise clock costs more than a whole hit, so each thread pairs one precise reading with the kernel's
// coarse wall clock. That stamp changes on every scheduler tick, on resume and on a step. While it is
// unchanged, the true time lies between the reading and kSlack after it. Nothing depends on another thread
// running.
#pragma once

#include <atomic>
#include <ctime>
#include <memory>

#include "mayfly/clock.h"
#include "mayfly/duration.h"

namespace mayfly::detail {

struct TimeBounds {
  Nanos earliest;
  Nanos latest;
};

// One thread's last precise reading.
struct TimePair {
  std::timespec stamp{.tv_sec = 0, .tv_nsec = -1};
  TimeBounds bounds{.earliest = 0, .latest = 0};
};

class TimeSource {
 public:
  using ReadStamp = int (*)(int clock, std::timespec* stamp);

  // Far more than a tick, so that a late tick on a busy virtual machine is still inside it.
  static constexpr Nanos kSlack = 250'000'000;

  explicit TimeSource(std::shared_ptr<ManualClock> manual);

  TimeBounds bounds(TimePair& pair) const {
    if (manual_) [[unlikely]] {
      const Nanos now = manual_->now_.load();
      return {.earliest = now, .latest = now};
    }
    std::timespec stamp;
    read_stamp_(stamp_clock_, &stamp);
    if (stamp.tv_nsec != pair.stamp.tv_nsec || stamp.tv_sec != pair.stamp.tv_sec) [[unlikely]] {
      pair_up(pair, stamp);
    }
    return pair.bounds;
  }

  [[nodiscard]] Nanos precise() const;
  [[nodiscard]] const ManualClock* manual() const { return manual_.get(); }

  // Has the manual clock ring `bell` at `when` or earlier. False if that time has already come.
  [[nodiscard]] bool set_alarm(Nanos when, ManualClock::Bell bell) const;

 private:
  static void pair_up(TimePair& pair, std::timespec stamp);

  ReadStamp read_stamp_;
  int stamp_clock_;
  std::shared_ptr<ManualClock> manual_;
};

}  // namespace mayfly::detail
