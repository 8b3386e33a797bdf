#pragma once

#include <algorithm>
#include <exception>
#include <utility>

#include "mayfly/detail/failure.h"
#include "mayfly/detail/store/pin.h"
#include "mayfly/duration.h"

namespace mayfly::detail {

// Never fails: without memory, it stands for std::bad_alloc.
Failure make_failure(const std::exception_ptr& error) noexcept;

// How a load ended: with a value, a failure, or neither for "not found".
struct Answer {
  [[nodiscard]] Answer share() const {
    return {.value = value.share(), .is_stale = is_stale, .failure = failure};
  }

  Pin value = {};
  bool is_stale = false;
  Failure failure = {};
};

// The old value that a caller may have instead of a failure.
struct Fallback {
  [[nodiscard]] bool is_usable(Nanos time) const { return value && time < usable_until; }

  // For when a write or erase has overtaken the load.
  void forbid_stale() { usable_until = std::min(usable_until, deadline); }

  void rescue(Answer& answer, Nanos time) {
    if (answer.failure && is_usable(time)) answer = {.value = std::move(value), .is_stale = time >= deadline};
  }

  Pin value = {};
  Nanos deadline = 0;
  Nanos usable_until = 0;
};

// Receives the answer of a non-blocking call.
class Receiver {
 public:
  virtual ~Receiver() = default;
  virtual void receive(Answer answer) = 0;
};

}  // namespace mayfly::detail
