// Two slow hands over the index, which take no lock. One thread at a time may move them.
#pragma once

#include <cstdint>

#include "evict/standing.h"
#include "evict/tick_clock.h"
#include "mayfly/detail/store/index.h"

namespace mayfly::detail {

class Census {
 public:
  explicit Census(const Index& index) : index_(index) {}

  // Estimates how many entries each cell has, from the next few chains.
  void count(std::uint32_t now, PerCell<float>& population);

  // Holds overdue entries at the horizon, so that their tick does not wrap and make them look young. Called
  // for all the `ticks` that pass without eviction doing that job, it goes round in time.
  void hold_back_overdue(const TickClock& clock, float ticks);

 private:
  template <class Visit>
  void visit(std::uint32_t& hand, std::uint32_t chains, Visit visit_bucket) const;

  const Index& index_;
  std::uint32_t next_counted_ = 0;
  std::uint32_t next_held_back_ = 0;
};

}  // namespace mayfly::detail
