#include "sync/backoff.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace mayfly::detail {

namespace {

constexpr unsigned kSpinRounds = 6;
constexpr unsigned kYieldRounds = 16;
constexpr unsigned kLongestSleepRounds = 50;
constexpr std::chrono::microseconds kSleepStep(20);

void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace

void Backoff::wait() {
  if (rounds_ < kSpinRounds) {
    for (unsigned spin = 0; spin < 1U << rounds_; ++spin) relax();
  } else if (rounds_ < kSpinRounds + kYieldRounds) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(kSleepStep * (rounds_ + 1 - kSpinRounds - kYieldRounds));
  }
  rounds_ = std::min(rounds_ + 1, kSpinRounds + kYieldRounds + kLongestSleepRounds);
}

}  // namespace mayfly::detail
