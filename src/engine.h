// The parts of one cache. The operations on them are in ops/ and load/.
//
// Lock order: Pass or Pause, then `maintenance`, then chains, then any one of the inner locks (LRU list,
// flights, arena, overflow pool, threads). Only resizing waits for a second chain; eviction tries for it. No
// user code runs under any of these, apart from hashing and comparing keys.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "evict/evictor.h"
#include "evict/room.h"
#include "expire/due_tree.h"
#include "expire/lifetimes.h"
#include "load/flights.h"
#include "local.h"
#include "mayfly/detail/core.h"
#include "mayfly/detail/settings.h"
#include "ops/upkeep.h"
#include "store/arena.h"
#include "store/table.h"
#include "sync/gate.h"
#include "sync/lifeline.h"

namespace mayfly::detail {

struct Engine final : Core, Lifeline::Owner {
  Engine(Settings given, std::uint64_t its_seed, std::unique_ptr<const Hooks> its_hooks,
         MakePolicy make_policy);
  ~Engine() override;

  static Engine& of(Core& core) { return static_cast<Engine&>(core); }
  static const Engine& of(const Core& core) { return static_cast<const Engine&>(core); }

  // This thread's state, made on first use.
  Local& local() {
    Reader* const direct = direct_reader(*current_thread);
    return direct != nullptr ? static_cast<Local&>(*direct) : find_or_add_local();
  }
  [[nodiscard]] Local* local_if_known() const noexcept;

  template <class Visit>
  void for_each_local(Visit visit) const {
    for (Member* member = roster.first(); member != nullptr; member = member->next_member) {
      visit(static_cast<Local&>(*member));
    }
  }

  [[nodiscard]] const Layout& layout() const { return arena->layout(); }
  [[nodiscard]] NodeRef ref(NodeNumber number) const { return {*nodes, number}; }

  // The table of loads, made by the first load.
  Flights& flights();
  // Null if nothing has been loaded.
  [[nodiscard]] Flights* flights_if_any() const { return flights_.load(); }

  // Destroys every entry, and then the engine. In ops/close.cpp.
  void end() noexcept override;
  void allow_quick_writes() { takes_quick_writes = !room.bytes.is_limited() && room.entries.limit() != 0; }
  // Sends every read to the compiled path.
  void forget_readers();

  const Settings settings;
  const std::uint64_t seed;
  const std::unique_ptr<const Hooks> hooks;
  const std::shared_ptr<Lifeline> lifeline;

 private:
  std::unique_ptr<LifetimePolicy> new_policy_;  // until `lifetimes` takes it

 public:
  const Arena::Owned arena;
  Lifetimes lifetimes;
  bool knows_sizes;  // of entries that are given no size
  bool announces;    // removals go to a listener or a policy
  // Only the thread that ends the cache sees this true, in calls from its values' destructors.
  bool has_ended = false;
  bool takes_quick_writes = false;  // changed under a Pause
  std::atomic<bool> is_closed{false};
  std::atomic<bool> has_unknown_sizes{false};
  Gate gate;
  Roster roster;
  Upkeep upkeep;
  Table table;
  DueTree due;
  Room room;
  Evictor evictor;
  alignas(kCacheLine) BriefMutex maintenance;  // one thread at a time sweeps or resizes

 private:
  Local& find_or_add_local();
  Local& add_local(Thread& thread);

  alignas(kCacheLine) std::atomic<Flights*> flights_{nullptr};
  ChunkedArray<std::atomic<Local*>, 8> locals_;  // by Thread::index
  Mutex setup_mutex_;
  std::shared_ptr<Flights> owned_flights_ MAYFLY_GUARDED_BY(setup_mutex_);
};

}  // namespace mayfly::detail
