// The calls that go through every entry.
#include <algorithm>
#include <bit>
#include <vector>

#include "mayfly/detail/whole_cache.h"
#include "ops/cleanup.h"
#include "ops/erase.h"
#include "ops/read.h"
#include "ops/remove.h"

namespace mayfly::detail {

namespace {

// Goes through the entries in batches, with nothing locked between them. The low bits of a key's hash decide
// its batch, so no resize can make the walk miss it or meet it twice.
//
// `visit(chain, position, ref, credit)` runs with the chain locked, and returns whether it removed the entry.
template <class Visit, class AfterBatch>
void walk(const Call& call, Visit visit, AfterBatch after_batch) {
  constexpr std::uint32_t kBatch = 32;
  Engine& engine = call.engine;
  const std::uint32_t parts = engine.has_ended ? 0 : std::bit_floor(engine.table.chains());
  for (std::uint32_t first = 0; first < parts; first += kBatch) {
    {
      const Pass pass(engine.gate, call.local);
      const Lock lock(engine.maintenance);
      Credit credit(engine.room, call.local.bytes);
      const TableExtent extent = engine.index.extent();
      const auto for_each_chain = [&](auto use) {
        for (std::uint32_t part = first; part < std::min(parts, first + kBatch); ++part) {
          for (std::uint32_t id = extent.bucket_of(part); id < extent.buckets(); id += parts) use(part, id);
        }
      };
      for_each_chain([&](std::uint32_t /*part*/, std::uint32_t id) { engine.table.prefetch_nodes(id); });
      for_each_chain([&](std::uint32_t part, std::uint32_t id) {
        const Chain chain = Chain::lock(engine.index, id);
        chain.sift([&](Position position) {
          const NodeRef ref = engine.ref(position.number());
          return (ref.node->hash & (parts - 1)) == part && visit(chain, position, ref, credit);
        });
      });
    }
    after_batch();
  }
}

// Calls `use(sighting, probe)` for each key, with no lock held. It looks each key up again first, since an
// earlier callback may have changed it.
template <class Use>
void for_each_key(const Call& call, Use use) {
  struct Listed {
    Pin pin;
    std::uint64_t hash;
  };
  std::vector<Listed> batch;
  Engine& engine = call.engine;
  const auto list = [&](const Chain& /*chain*/, Position position, const NodeRef& ref, Credit& /*credit*/) {
    batch.push_back({Pin::counted(*engine.nodes, ref.number), hash_with(position.tag(), ref.node->hash)});
    return false;
  };
  walk(call, list, [&] {
    for (Listed& listed : batch) {
      const Pin pin = std::move(listed.pin);
      const SameKey same_key{.hooks = *engine.hooks, .node = *pin.node()};
      const Probe probe{.hash = listed.hash, .matches = same_key};
      if (const Sighting seen = look_up(engine, call.local, probe, Access::peek); seen.pin) use(seen, probe);
    }
    batch.clear();
    settle(engine, call.local);
  });
}

void void_all_flights(const Engine& engine) {
  if (Flights* const flights = engine.flights_if_any()) flights->void_all();
}

}  // namespace

void for_each(Core& core, FunctionRef<void(const Node&)> visit) {
  for_each_key(Call(core), [&](const Sighting& seen, const Probe& /*probe*/) {
    if (seen.is_hit) visit(*seen.pin.node());
  });
}

std::size_t erase_if(Core& core, FunctionRef<bool(const Node&)> is_unwanted) {
  const Call call(core);
  void_all_flights(call.engine);
  std::size_t erased = 0;
  for_each_key(call, [&](const Sighting& seen, const Probe& probe) {
    // The predicate cannot be asked about a stale value or a "not found", and a loading call might serve
    // either.
    if (!seen.is_hit || is_unwanted(*seen.pin.node()))
      erased += erase_node(call, probe, seen.pin.number()) ? 1U : 0U;
  });
  return erased;
}

void clear(Core& core) {
  const Call call(core);
  Engine& engine = call.engine;
  void_all_flights(engine);
  Now now(engine.time, call.local.time);
  const auto erase = [&](const Chain& chain, Position position, const NodeRef& ref, Credit& credit) {
    const RemovalCause cause = cause_of_removal(engine, ref, RemovalCause::erased, now);
    credit.entry_left(remove(engine, call.local, chain, position, ref, cause));
    return true;
  };
  walk(call, erase, [&] { settle(engine, call.local); });
  give_back_memory(call);
}

}  // namespace mayfly::detail
