#include "ops/sweep.h"

#include <algorithm>
#include <array>
#include <span>

#include "ops/remove.h"

namespace mayfly::detail {

namespace {

Nanos earliest_in(const Engine& engine, const Chain& chain) {
  Nanos earliest = kNever;
  chain.for_each([&](Position position) {
    earliest = std::min(earliest, engine.lifetimes.deadline(engine.ref(position.number())));
  });
  return earliest;
}

void set_hint(Engine& engine, const Chain& chain, Nanos earliest) {
  engine.due.set(chain.id(), earliest);
  // A hit lowers the hint without the chain's lock, so its lowering may just have been overwritten.
  if (!engine.lifetimes.hits_may_shorten()) return;
  full_fence();
  engine.due.lower(chain.id(), earliest_in(engine, chain));
}

[[gnu::flatten]] std::size_t sweep_chain(Engine& engine, Local& local, std::uint32_t id, Nanos cutoff,
                                         Credit& credit) {
  const Chain chain = Chain::lock(engine.index, id);
  std::size_t removed = 0;
  Nanos earliest = kNever;
  // Which entry is due cannot be predicted, so this looks at them all without a branch and then goes back.
  std::array<NodeNumber, 2 * Bucket::kSlots> due;
  for (bool has_more = true; has_more;) {
    std::size_t count = 0;
    earliest = kNever;
    chain.for_each([&](Position position) {
      const NodeNumber number = position.number();
      const Nanos deadline = engine.lifetimes.deadline(engine.ref(number));
      const bool is_due = deadline <= cutoff;
      due[std::min(count, due.size() - 1)] = number;
      count += is_due ? 1U : 0U;
      earliest = std::min(earliest, deadline | (-Nanos{is_due} & kNever));
    });
    has_more = count >= due.size();
    for (const NodeNumber number : std::span(due).first(std::min(count, due.size() - 1))) {
      const NodeRef ref = engine.ref(number);
      if (engine.lifetimes.had_expired(ref, cutoff)) [[likely]] {
        credit.entry_left(remove(engine, local, chain, chain.find(number), ref, RemovalCause::expired));
        ++removed;
      } else {
        has_more = true;  // a hit has just renewed it
      }
    }
  }
  set_hint(engine, chain, earliest);
  return removed;
}

void refile(Engine& engine, const Table::Moved& moved) {
  set_hint(engine, moved.to, earliest_in(engine, moved.to));
  set_hint(engine, moved.from, earliest_in(engine, moved.from));
}

}  // namespace

std::size_t sweep_step(Engine& engine, Local& local, Nanos cutoff) {
  DueTree::Batch batch;
  engine.due.collect(cutoff, batch);
  const std::span chains = batch.chains();
  for (const std::uint32_t id : chains) __builtin_prefetch(&engine.index.buckets[id], 1);
  // Memory is asked for a few chains ahead, so that it arrives while earlier ones are swept.
  constexpr std::size_t kAhead = 3;
  const auto look_ahead = [&](std::size_t place) {
    if (place < chains.size()) engine.table.prefetch_nodes(chains[place]);
    if (place - kAhead >= chains.size()) return;
    if (const Bucket* const second = engine.index.after(engine.index.buckets[chains[place - kAhead]])) {
      engine.table.prefetch_nodes(*second);
    }
  };
  for (std::size_t place = 0; place < 2 * kAhead; ++place) look_ahead(place);

  std::size_t removed = 0;
  {
    // The room is back before the tree says that nothing is due, so a writer sees one or the other.
    Credit credit(engine.room, local.bytes);
    for (std::size_t place = 0; place < chains.size(); ++place) {
      look_ahead(place + (2 * kAhead));
      removed += sweep_chain(engine, local, chains[place], cutoff, credit);
    }
  }
  engine.due.raise(batch);
  return removed;
}

Swept try_sweep_step(Engine& engine, Local& local, Now& now) {
  const Nanos cutoff = sweep_cutoff(engine, now.earliest());
  if (!engine.maintenance.try_lock()) return Swept::busy;
  const Lock lock(engine.maintenance, std::adopt_lock);
  return sweep_step(engine, local, cutoff) != 0 ? Swept::some : Swept::none;
}

void resize_step(Engine& engine, Local& local) {
  constexpr std::uint32_t kLargestStep = 16;
  Table& table = engine.table;
  const std::uint32_t chains = table.chains();
  const std::uint32_t steps = std::min(kLargestStep, (chains / kLargestStep) + 1);

  if (const std::size_t entries = engine.room.entries.used(); table.is_crowded(entries)) {
    const std::uint32_t goal = std::min(chains + steps, Table::kMaxChains);
    engine.due.reserve(goal);
    for (std::uint32_t added = chains; added < goal; ++added) table.prefetch_nodes(Table::parent_of(added));
    while (table.chains() < goal) refile(engine, table.split(local.spare_buckets));
  } else if (table.is_sparse(entries)) {
    for (std::uint32_t step = 0; step < steps; ++step) refile(engine, table.merge(local.spare_buckets));
  }
}

void try_resize_step(Engine& engine, Local& local) {
  if (!engine.maintenance.try_lock()) return;
  const Lock lock(engine.maintenance, std::adopt_lock);
  resize_step(engine, local);
}

}  // namespace mayfly::detail
