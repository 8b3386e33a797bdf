// The reader's half of hazard pointers; src/sync/roster.h has the reclaimer's half and the protocol.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace mayfly::detail {

inline constexpr std::size_t kCacheLine = 64;

struct Custody;

// Names one node that must not be freed. Only its thread fills it; whoever holds the handle empties it.
struct HazardSlot {
  // Acquire pairs with release(), which may have run on another thread.
  [[nodiscard]] bool is_free() const { return held.load(std::memory_order_acquire) == 0; }

  void release() noexcept {
    held.store(0, std::memory_order_release);  // pairs with Roster::for_each_hazard
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (attention.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      settle();
    }
  }

  void settle() noexcept;

  std::atomic<std::uint64_t> held{0};
  std::atomic<std::uint8_t> attention{0};  // not zero if release() has more to do
  Custody* custody = nullptr;
};

enum class Publishing : std::uint8_t {
  plain,      // with plain stores; a reclaimer must interrupt the thread to see them
  switching,  // a reclaimer has asked for fences, and its interrupt is under way
  fenced,
};

struct alignas(kCacheLine) ThreadRecord {
  static constexpr std::size_t kHandleSlots = 8;  // further handles count references instead
  static constexpr std::size_t kSlots = 12;       // the rest serve lookups, which may nest through an Equal
  static constexpr std::uint32_t kDirectThreads = 256;

  // Orders this thread's stores before its later loads, for whoever calls Roster::heavy_fence.
  void light_fence() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (publishing.load(std::memory_order_acquire) != Publishing::plain) [[unlikely]] {
      real_fence();
    }
  }

  // Callers then check, with a seq_cst load, that the node is still linked.
  void publish(HazardSlot& slot, std::uint64_t name) {
    slot.held.store(name, std::memory_order_release);  // keeps the last release() visible to the scan
    light_fence();
  }

  std::atomic<Publishing> publishing{Publishing::fenced};
  std::uint32_t direct_index = kDirectThreads;  // into a cache's table of readers; this value means "ask"
  std::array<HazardSlot, kSlots> slots;

 private:
  void real_fence() noexcept;
};

// Never null: a thread that has not registered points at a record that no cache knows.
extern constinit thread_local ThreadRecord* current_thread;

}  // namespace mayfly::detail
