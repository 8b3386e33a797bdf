#include "store/chain.h"

namespace mayfly::detail {

void Chain::erase_and_compact(Position position, SpareBuckets& spares) const {
  Bucket* before_last = home_;
  Bucket* last = index_->after(*home_);
  while (Bucket* next = index_->after(*last)) before_last = std::exchange(last, next);

  if (position.bucket != last) {
    const Position moved{.bucket = last, .slot = last->occupied().first()};
    position.usage().store(moved.usage().load(std::memory_order_relaxed), std::memory_order_relaxed);
    replace(position, moved.number());
    set_tag(position, moved.tag());
    position = moved;
  }
  home_->control.store(home_->control.load(std::memory_order_relaxed) + Bucket::kVersionStep,
                       std::memory_order_release);
  clear(position);

  if (!last->occupied()) {
    const std::uint32_t emptied = before_last->next.load(std::memory_order_relaxed);
    before_last->next.store(0, std::memory_order_release);
    spares.push(*index_, emptied);
  }
}

}  // namespace mayfly::detail
