// The loads in progress in one cache, by key.
//
// A writer locks its key's chain, then looks here. A leader lists its flight here, then waits for that
// chain's lock to be free and looks at the cache again. Both begin with an atomic exchange, so the writer
// voids the flight or the leader sees the write.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "mayfly/detail/core.h"
#include "mayfly/detail/load/ticket.h"
#include "sync/threads.h"

namespace mayfly::detail {

class Flights : public std::enable_shared_from_this<Flights> {
 public:
  explicit Flights(const Threads& threads) : threads_(threads) {}

  [[nodiscard]] bool may_have(std::uint64_t hash) const {
    return stripes_[hash % kStripes].state.load() != 0;
  }

  // Lists the flight, unless one with the probe's key is listed: then it returns where that one will land.
  std::shared_ptr<Landing> list_or_join(Flight& flight, const Probe& probe);
  // For its leader. Afterwards nobody else touches the flight.
  void unlist(Flight& flight) noexcept;

  // A void flight is not stored, and takes no more followers.
  void void_key(const Probe& probe);
  void void_all() noexcept;
  [[nodiscard]] bool is_void(const Flight& flight) const {
    return flight.is_void.load() || flight.generation != threads_.generation();
  }

  // Whether the cache may hold a "not found" or an error. Only a hint, which spares most misses a look-up.
  [[nodiscard]] bool has_remembered() const { return has_remembered_.load(std::memory_order_relaxed); }
  void note_remembered() {
    if (!has_remembered()) has_remembered_.store(true, std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint32_t kStripes = 64;

  struct alignas(kCacheLine) Stripe {
    std::atomic<std::uint32_t> state{0};  // twice the number of flights, plus one while it is locked
    std::uint32_t generation = 0;
    Flight* only_list = nullptr;
    std::vector<Flight*> lists;  // in place of the one, once there are many flights
  };
  class LockedStripe;

  const Threads& threads_;
  std::atomic<bool> has_remembered_{false};
  std::array<Stripe, kStripes> stripes_;
};

}  // namespace mayfly::detail
