// The cache's limits, and how much of them is taken.
//
// A writer holds room as Credit before it links anything, so the totals never pass the limits. It keeps the
// room of what it evicts, so a cache that is full of entries writes no shared counter.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "mayfly/detail/core.h"

namespace mayfly::detail {

inline constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

// With no limit on bytes, heavier entries could make the total wrap.
inline constexpr std::uint64_t kHeaviestWithoutLimit = std::uint64_t{1} << 40;

class Quota {
 public:
  Quota(std::size_t limit, double soft_share) : soft_share_(soft_share) { set_limit(limit); }

  // Acquire pairs with give_back(), so that whoever saw a sweep finish sees its room.
  [[nodiscard]] std::size_t used() const { return used_.load(std::memory_order_acquire); }
  [[nodiscard]] std::size_t limit() const { return limit_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_limited() const { return limit() != kNoLimit; }
  [[nodiscard]] bool is_over_limit() const { return used() > limit(); }
  [[nodiscard]] bool is_over_soft_limit() const {
    return used() > soft_limit_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool has_room(std::size_t amount) const { return fits(used(), amount); }

  bool take(std::size_t amount) {
    std::size_t before = used();
    do {
      if (!fits(before, amount)) return false;
    } while (!used_.compare_exchange_weak(before, before + amount, std::memory_order_relaxed));
    return true;
  }

  void give_back(std::size_t amount) { used_.fetch_sub(amount, std::memory_order_release); }

  // These two need a Pause.
  void set_limit(std::size_t limit) {
    const double soft = static_cast<double>(limit) * soft_share_;
    limit_.store(limit, std::memory_order_relaxed);
    soft_limit_.store(
        limit != kNoLimit && soft < static_cast<double>(limit) ? static_cast<std::size_t>(soft) : limit,
        std::memory_order_relaxed);
  }
  void set_used(std::size_t used) { used_.store(used, std::memory_order_relaxed); }

 private:
  [[nodiscard]] bool fits(std::size_t used, std::size_t amount) const {
    return amount <= limit() && used <= limit() - amount;
  }

  std::atomic<std::size_t> used_{0};
  std::atomic<std::size_t> limit_{0};
  std::atomic<std::size_t> soft_limit_{0};
  double soft_share_;
};

struct alignas(kCacheLine) Room {
  [[nodiscard]] bool could_hold(std::size_t weight) const {
    return entries.limit() != 0 && weight <= (bytes.is_limited() ? bytes.limit() : kHeaviestWithoutLimit);
  }
  [[nodiscard]] bool is_over_limit() const { return entries.is_over_limit() || bytes.is_over_limit(); }
  [[nodiscard]] bool is_over_soft_limit() const {
    return entries.is_over_soft_limit() || bytes.is_over_soft_limit();
  }

  Quota entries;
  Quota bytes;  // while it has no limit, each thread counts its own changes instead
};

struct Need {
  std::size_t entries;
  std::size_t bytes;
};

// Room that one writer holds, inside one Pass. What it does not spend goes back.
class Credit {
 public:
  Credit(Room& room, Counter& own_bytes) : room_(room), own_bytes_(own_bytes) {}
  Credit(const Credit&) = delete;
  Credit& operator=(const Credit&) = delete;
  [[gnu::always_inline]] ~Credit() {
    if (entries_ != 0) room_.entries.give_back(entries_);
    if (bytes_ == 0) return;
    if (room_.bytes.is_limited()) {
      room_.bytes.give_back(bytes_);
    } else {
      own_bytes_.add(0 - bytes_);
    }
  }

  // Tops the credit up from the free room, if there is enough.
  bool cover(Need need) {
    const bool lacks_entries = need.entries > entries_;
    if (lacks_entries && !room_.entries.has_room(need.entries - entries_)) return false;
    if (need.bytes > bytes_ && room_.bytes.is_limited()) {
      if (!room_.bytes.take(need.bytes - bytes_)) return false;
      bytes_ = need.bytes;
    }
    if (lacks_entries) {
      if (!room_.entries.take(need.entries - entries_)) return false;
      entries_ = need.entries;
    }
    return true;
  }

  void entry_left(std::size_t weight) {
    ++entries_;
    bytes_ += weight;
  }

  void entry_came(std::size_t weight) {
    --entries_;
    bytes_ -= weight;  // wraps below zero only while bytes have no limit
  }

 private:
  Room& room_;
  Counter& own_bytes_;
  std::size_t entries_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace mayfly::detail
