#include "mayfly/redis/detail/trust.h"

#include "clock.h"

namespace mayfly::redis::detail {

void Trust::hold_until(std::int64_t instant) {
  if (instant < until_.exchange(instant)) vouched_second_.store(kNoSecond);
}

bool Trust::check(std::time_t second) const {
  // More than a second, because std::time may trail the true time by a late scheduler tick.
  constexpr Span kVouchedSpan = std::chrono::milliseconds(1250);
  const std::int64_t until = until_.load();
  const Span left = Span(until) - Clock::now().time_since_epoch();
  if (left > kVouchedSpan) {
    vouched_second_.store(second);
    if (until_.load() < until) vouched_second_.store(kNoSecond);  // `hold_until` came between
  }
  return left > Span::zero();
}

}  // namespace mayfly::redis::detail
