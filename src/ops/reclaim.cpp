#include "ops/reclaim.h"

#include <algorithm>
#include <new>
#include <span>
#include <vector>

#include "ops/call.h"
#include "ops/remove.h"

namespace mayfly::detail {

namespace {

constexpr std::size_t kLargestBatch = 2048;
constexpr std::uint32_t kSpareNodes = 64;

// A batch is enough to spread the cost of a scan, but still in the processor's cache when it is reused, and a
// small share of the cache across all its threads.
void set_retire_budget(const Engine& engine, Local& local) {
  constexpr std::size_t kShareOfCache = 16;
  constexpr std::size_t kBatchPerThread = 96;
  const std::size_t shares = kShareOfCache * engine.roster.size();
  const std::size_t smallest = engine.settings.type.is_measurable ? 32 : 4;  // an unknown value may be huge
  const std::size_t largest = std::min(kLargestBatch, kBatchPerThread * engine.roster.size());
  const std::size_t batch = std::clamp(engine.room.entries.used() / shares, smallest, largest);
  const std::size_t bytes = std::min(kMostRetiredBytes, engine.room.bytes.limit() / shares);
  local.least_charge = (bytes / batch) + 1;
  local.retire_budget = static_cast<std::ptrdiff_t>(bytes);
}

std::size_t room_for_removals(const Engine& engine, const Local& local) {
  const std::size_t room = local.retired.capacity() - local.retired.size() - local.unannounced.size();
  return engine.announces ? std::min(room, local.unannounced.capacity() - local.unannounced.size()) : room;
}

// False if there was no memory for the list.
bool list_hazards(const Engine& engine, Local& local) noexcept {
  engine.roster.heavy_fence(&local.self);
  local.hazards.clear();
  try {
    engine.roster.for_each_hazard([&](const HazardSlot& /*slot*/, std::uint64_t name) {
      if (engine.arena->names_own_node(name)) local.hazards.push_back(static_cast<NodeNumber>(name));
    });
  } catch (const std::bad_alloc&) {
    return false;
  }
  std::ranges::sort(local.hazards);
  return true;
}

// Stashes the retired nodes that need no destructor, and returns those that do.
[[gnu::flatten]] NodeList sort_retired(const Engine& engine, Local& local) {
  Arena& arena = *engine.arena;
  const auto held = local.hazards.empty() ? local.retired.begin()
                                          : std::ranges::partition(local.retired, [&](NodeNumber number) {
                                              return std::ranges::binary_search(local.hazards, number);
                                            }).begin();
  NodeList doomed;
  for (const NodeNumber number : std::span(held, local.retired.end())) {
    const NodeRef ref(arena, number);
    if (!Arena::drop_reference(*ref.node)) [[unlikely]] {
      continue;
    }
    if (arena.runs_destructors(ref.shape)) {
      const auto prefetch_heap = engine.settings.type.prefetch_heap;
      if (prefetch_heap != nullptr && ref.has_value()) prefetch_heap(*ref.node);
      doomed.push(ref.place());
    } else {
      arena.destroy(ref);
      local.stash.add(ref.place(), ref.shape);
    }
  }
  local.retired.erase(held, local.retired.end());
  return doomed;
}

}  // namespace

void grow_removal_lists(const Engine& engine, Local& local) {
  constexpr std::size_t kFirstSize = 8;
  if (room_for_removals(engine, local) == 0) {
    local.retired.reserve(kFirstSize + (2 * (local.retired.size() + local.unannounced.size())));
    if (engine.announces) local.unannounced.reserve(kFirstSize + (2 * local.unannounced.size()));
  }
  local.removal_room = room_for_removals(engine, local);
}

void reclaim(Engine& engine, Local& local) noexcept {
  Arena& arena = *engine.arena;
  NodeList doomed;
  {
    const Pass pass(engine.gate, local);
    if (local.retired.empty() || !list_hazards(engine, local)) return;
    // A thread that only removes must not hoard what others could use.
    local.stash.shrink_to(arena, kSpareNodes);
    doomed = sort_retired(engine, local);
    set_retire_budget(engine, local);
    engine.table.overflow().limit(local.spare_buckets);
    if (local.retired.capacity() > 4 * kLargestBatch && local.retired.empty() && local.unannounced.empty()) {
      local.retired = std::vector<NodeNumber>();
      local.unannounced = std::vector<Removal>();
    }
    local.removal_room = room_for_removals(engine, local);
  }
  if (doomed.empty()) return;

  NodeList destroyed;
  while (!doomed.empty()) {
    const NodePlace place = doomed.pop();
    arena.destroy({place.node, place.number, arena.shape(place.number)});
    destroyed.push(place);
  }
  const Pass pass(engine.gate, local);
  while (!destroyed.empty()) {
    const NodePlace place = destroyed.pop();
    local.stash.add(place, arena.shape(place.number));
  }
}

bool reclaim_everywhere(Engine& engine, Local& local) {
  Arena& arena = *engine.arena;
  const Settling settling(local);
  std::vector<NodeNumber> retired;
  bool table_has_more = false;
  {
    const Pause pause(engine.gate, engine.roster, local.self);
    engine.for_each_local([&](const Local& other) {
      retired.insert(retired.end(), other.retired.begin(), other.retired.end());
    });
    engine.for_each_local([&](Local& other) {
      other.retired.clear();

      other.stash.shrink_to(arena, 0);
      engine.table.overflow().set_stock(other.spare_buckets, 0);
    });
    local.give_back_nodes(arena);
    if (engine.table.can_trim()) {
      const Table::Span span = engine.table.trim();
      engine.due.give_back(span.first, span.last);
      engine.table.overflow().trim();
      table_has_more = engine.table.can_trim();
    }
    engine.evictor.trim();
  }

  if (!retired.empty()) {
    engine.roster.heavy_fence(&local.self);
    bool is_sorted = false;
    engine.roster.hand_over(arena, [&](std::uint64_t name) {
      if (!arena.names_own_node(name)) return false;
      if (!std::exchange(is_sorted, true)) std::ranges::sort(retired);
      return std::ranges::binary_search(retired, static_cast<NodeNumber>(name));
    });
    Disposal disposal(arena);
    for (const NodeNumber number : retired) disposal.drop(number);
  }
  return arena.trim() || table_has_more;
}

}  // namespace mayfly::detail
