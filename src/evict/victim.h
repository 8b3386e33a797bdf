#pragma once

#include <cstdint>

#include "store/chain.h"

namespace mayfly::detail {

// What a writer that needs room already holds.
struct Holding {
  const Chain* chain = nullptr;  // it has this one locked, so it may only try for others
  NodeNumber kept = kNoNode;     // the entry that it is replacing, which is no victim
};

// An entry to evict, in a locked chain.
class Victim {
 public:
  // Locks chain `id` and finds `number` there. False, with nothing locked, if it is busy or the entry has
  // gone.
  bool claim(const Index& index, Holding holding, std::uint32_t id, NodeNumber number,
             unsigned likely_slot = 0) {
    if (number == holding.kept || number == kNoNode) return false;
    if (holding.chain != nullptr && holding.chain->id() == id) {
      chain_ = holding.chain;
    } else {
      lock_ = Chain::try_lock(index, id);
      if (!lock_) return false;
      chain_ = &lock_;
    }
    position_ = {.bucket = &index.buckets[id], .slot = likely_slot};
    if (position_.number() == number) return true;
    position_ = chain_->find(number);
    if (!position_) release();
    return static_cast<bool>(position_);
  }

  void release() { lock_.unlock(); }

  [[nodiscard]] const Chain& chain() const { return *chain_; }
  [[nodiscard]] Position position() const { return position_; }

 private:
  Chain lock_;
  const Chain* chain_ = nullptr;
  Position position_;
};

}  // namespace mayfly::detail
