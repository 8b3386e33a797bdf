#pragma once

#include <cstdint>
#include <limits>

#include "store/chain.h"

namespace mayfly::detail {

// What a writer that needs room already holds.
struct Holding {
  std::uint32_t chain = std::numeric_limits<std::uint32_t>::max();  // it may only try for any other
  NodeNumber kept = kNoNode;  // the entry that it is replacing, which is no victim
};

// An entry to evict, in a locked chain.
class Victim {
 public:
  // Locks chain `id` and finds `number` there. False, with nothing locked, if it is busy or the entry has
  // gone.
  bool claim(const Index& index, Holding holding, std::uint32_t id, NodeNumber number,
             unsigned likely_slot = 0) {
    if (number == holding.kept || number == kNoNode) [[unlikely]] {
      return false;
    }
    chain_ = holding.chain == id ? Chain::borrow(index, id) : Chain::try_lock(index, id);
    if (!chain_) return false;
    number_ = number;
    position_ = {.bucket = &chain_.home(), .slot = likely_slot};
    if (position_.number() == number) [[likely]] {
      return true;
    }
    position_ = chain_.find(number);
    if (!position_) release();
    return static_cast<bool>(position_);
  }

  void release() { chain_.unlock(); }

  [[nodiscard]] const Chain& chain() const { return chain_; }
  [[nodiscard]] Position position() const { return position_; }
  [[nodiscard]] NodeNumber number() const { return number_; }

 private:
  Chain chain_;
  Position position_;
  NodeNumber number_ = kNoNode;
};

}  // namespace mayfly::detail
