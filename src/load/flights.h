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
#include <utility>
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

  // The common case of the next call: lists the flight if its stripe has no other.
  bool list_if_alone(Flight& flight) {
    Stripe& stripe = stripes_[flight.hash % kStripes];
    if (std::uint32_t empty = 0; !stripe.state.compare_exchange_strong(empty, kLocked)) return false;
    stripe.generation = flight.generation = threads_.generation();
    stripe.only_list = &flight;
    flight.may_be_listed = true;
    stripe.state.store(kOneFlight, std::memory_order_release);  // pairs with whoever locks it next
    return true;
  }
  // Lists the flight, unless one with the probe's key is listed: then it returns where that one will land.
  std::shared_ptr<Landing> list_or_join(Flight& flight, const Probe& probe);
  // For its leader. Afterwards nobody else touches the flight.
  void unlist(Flight& flight) noexcept {
    if (std::exchange(flight.may_be_listed, false) && !unlist_if_alone(flight)) unlist_among_others(flight);
  }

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
  static constexpr std::uint32_t kLocked = 1;
  static constexpr std::uint32_t kOneFlight = 2;

  struct alignas(kCacheLine) Stripe {
    std::atomic<std::uint32_t> state{0};  // kOneFlight for each flight, plus kLocked
    std::uint32_t generation = 0;
    Flight* only_list = nullptr;
    std::vector<Flight*> lists;  // in place of the one, once there are many flights
  };
  class LockedStripe;

  bool unlist_if_alone(const Flight& flight) noexcept {
    Stripe& stripe = stripes_[flight.hash % kStripes];
    if (std::uint32_t one = kOneFlight; !stripe.state.compare_exchange_strong(one, kOneFlight | kLocked)) {
      return false;
    }
    const bool is_it = stripe.only_list == &flight;
    if (is_it) stripe.only_list = nullptr;
    stripe.state.store(is_it ? 0 : kOneFlight, std::memory_order_release);
    return is_it;
  }
  [[gnu::noinline]] void unlist_among_others(Flight& flight) noexcept;

  const Threads& threads_;
  std::atomic<bool> has_remembered_{false};
  std::array<Stripe, kStripes> stripes_;
};

}  // namespace mayfly::detail
