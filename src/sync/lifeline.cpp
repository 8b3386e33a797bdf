#include "sync/lifeline.h"

#include <utility>

namespace mayfly::detail {

// Visits that were open at a fork never end in the child.
unsigned& Lifeline::visits() {
  if (std::exchange(generation_, threads_.generation()) != threads_.generation()) visits_ = 0;
  return visits_;
}

std::optional<std::uint32_t> Lifeline::enter() {
  const Lock lock(mutex_);
  if (closed_) return std::nullopt;
  ++visits();
  return generation_;
}

void Lifeline::leave(std::uint32_t generation) noexcept {
  {
    const Lock lock(mutex_);
    if (generation != threads_.generation() || --visits() != 0) return;
    emptied_.notify_all();
    if (!abandoned_) return;
  }
  owner_.end();
}

void Lifeline::close() noexcept {
  {
    const Lock lock(mutex_);
    closed_ = true;
    while (visits() != 0) mutex_.wait(emptied_);
  }
  owner_.end();
}

void Lifeline::abandon() noexcept {
  {
    const Lock lock(mutex_);
    closed_ = true;
    abandoned_ = true;
    if (visits() != 0) return;
  }
  owner_.end();
}

}  // namespace mayfly::detail
