// What a rule remembers of keys that have left the cache: a table whose size follows the cache's.
//
// Only writes and removals come here, never hits. A shard's lock is held for one table operation or one
// resize.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

namespace mayfly::detail {

struct HistorySize {
  std::size_t (*slots_for)(std::size_t entries);
  std::size_t kept_slots = 0;  // once grown to this, it stays, however empty the cache gets
};

// `Table` is like learn::GhostTable. A resize forgets the shard's keys, unless the table can `absorb`
// another.
template <class Table>
class History {
 public:
  History(HistorySize size, std::function<std::size_t()> entries)
      : size_(size), entries_(std::move(entries)) {
    for (Shard& shard : shards_) shard.table.emplace(size.slots_for(0) / kShards);
  }

  template <class State, class Worth>
  void remember(std::uint32_t hash, const State& state, Worth worth) noexcept {
    Shard& shard = shard_of(hash);
    const std::scoped_lock lock(shard.mutex);
    table_of(shard).remember(respread(hash), state, worth);
  }

  auto take(std::uint32_t hash) noexcept {
    Shard& shard = shard_of(hash);
    const std::scoped_lock lock(shard.mutex);
    return table_of(shard).take(respread(hash));
  }

 private:
  static constexpr std::size_t kShards = 16;
  static constexpr std::uint32_t kUsesBetweenChecks = 128;

  struct alignas(64) Shard {
    std::mutex mutex;
    std::optional<Table> table;
    std::uint32_t uses = 0;
  };

  Shard& shard_of(std::uint32_t hash) { return shards_[(std::uint64_t{hash} * kShards) >> 32U]; }

  // The keys of one shard agree in their high bits, which the table indexes by.
  static std::uint32_t respread(std::uint32_t hash) { return hash * 0x9e3779b1U; }

  Table& table_of(Shard& shard) noexcept {
    if (++shard.uses % kUsesBetweenChecks == 0) {
      try {
        fit(*shard.table);
      } catch (const std::bad_alloc&) {
        // The old table serves until the next check.
      }
    }
    return *shard.table;
  }

  // The wide margin keeps a cache whose size swings from forgetting on every swing.
  void fit(Table& table) const {
    const std::size_t wanted =
        std::max(size_.slots_for(entries_()) / kShards, std::min(size_.kept_slots / kShards, table.slots()));
    if (wanted < table.slots() * 3 / 2 && wanted > table.slots() / 4) return;
    Table resized(wanted);
    if constexpr (requires { resized.absorb(table); }) resized.absorb(table);
    table = std::move(resized);
  }

  HistorySize size_;
  std::function<std::size_t()> entries_;
  std::array<Shard, kShards> shards_;
};

}  // namespace mayfly::detail
