// get_many and get_or_load_many.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "mayfly/detail/load/lead.h"
#include "mayfly/detail/read.h"
#include "mayfly/handle.h"

namespace mayfly::detail {

// One handle for each key, from `look_up(key, hash)`. Buckets and nodes are fetched from memory a group
// ahead.
template <class Types, class Range, class LookUp>
auto handles_for(const Types& types, Core& core, const Range& keys, LookUp look_up) {
  static_assert(std::forward_iterator<decltype(std::ranges::begin(keys))>,
                "mayfly: bulk calls read their keys more than once; copy them into a std::vector first");
  constexpr std::size_t kGroup = 16;
  std::vector<Handle<typename Types::Value>> handles;
  handles.reserve(static_cast<std::size_t>(std::ranges::distance(keys)));
  std::array<std::uint64_t, kGroup> hashes{};
  const auto end = std::ranges::end(keys);
  for (auto ahead = std::ranges::begin(keys); ahead != end;) {
    auto key = ahead;
    std::size_t count = 0;
    for (; count < kGroup && ahead != end; ++count, ++ahead) {
      hashes[count] = types.hash_of(core, *ahead);
      __builtin_prefetch(&core.index.home_of(hashes[count]));
    }
    for (std::size_t index = 0; index < count; ++index) prefetch_node(core, hashes[index]);
    for (std::size_t index = 0; index < count; ++index, ++key) {
      // Shared, to leave the thread's first hazard slot free for the next key.
      handles.push_back(Types::handle(look_up(*key, hashes[index]).share()));
    }
  }
  return handles;
}

template <class Types, class Range>
auto get_many(const Types& types, Core& core, const Range& keys) {
  return handles_for(types, core, keys, [&](typename Types::KeyView key, std::uint64_t hash) {
    return find<Access::get>(core, hash, types.matches(key));
  });
}

template <class Types>
struct BulkTicket {
  BulkTicket(Core& core, typename Types::KeyView key, std::uint64_t hash, Pin due)
      : keyed(keyed_for<Types>(key)), ticket(core, hash, keyed, std::move(due)) {}

  typename Types::Keyed keyed;
  Ticket ticket;
};

// A bulk loader answers by position, or with a map that leaves out the keys that it did not find.
template <class Types, class Results>
void deliver_many(const Types& types, const std::vector<Ticket*>& leaders,
                  const std::vector<typename Types::Key>& keys, Results results) {
  constexpr bool kIsMap = requires { typename Results::mapped_type; };
  if (!kIsMap && results.size() != keys.size()) {
    throw std::length_error("mayfly: a bulk loader must return one answer for each key, in order, or a map");
  }
  for (std::size_t index = 0; index < keys.size(); ++index) {
    Ticket& ticket = *leaders[index];
    attempt(ticket, [&] {
      if constexpr (!kIsMap) {
        deliver(types, ticket, std::move(results[index]));
      } else if (const auto found = results.find(keys[index]); found == results.end()) {
        ticket.not_found(std::nullopt);
      } else {
        deliver(types, ticket, std::move(found->second));
      }
    });
  }
}

template <class Types, class Loader>
void lead_many(const Types& types, const std::vector<Ticket*>& leaders, Loader& loader) {
  using Keys = std::vector<typename Types::Key>;
  static_assert(std::invocable<Loader&, const Keys&>,
                "mayfly: a bulk loader must take a const std::vector<Key>&");
  const Failure failure = failure_of([&] {
    Keys keys;
    keys.reserve(leaders.size());
    for (const Ticket* ticket : leaders) keys.push_back(Types::Item::key_of(ticket->key()).get());
    deliver_many(types, leaders, keys, loader(std::as_const(keys)));
  });
  if (!failure) return;
  for (Ticket* ticket : leaders) ticket->failed(failure);
}

// It waits for others' loads only after ending its own, so two bulk calls cannot wait for each other.
template <class Types, class Range, class Loader>
auto get_or_load_many(const Types& types, Core& core, const Range& keys, Loader& loader,
                      const LoadOptions& options) {
  std::vector<std::unique_ptr<BulkTicket<Types>>> missing;
  std::vector<Ticket*> leaders;
  auto handles = handles_for(types, core, keys, [&](typename Types::KeyView key, std::uint64_t hash) {
    Pin hit = find<Access::load>(core, hash, types.matches(key));
    if (is_fresh(core, hit)) return hit;
    missing.push_back(std::make_unique<BulkTicket<Types>>(core, key, hash, std::move(hit)));
    if (Ticket& ticket = missing.back()->ticket; ticket.leads()) {
      if (!leaders.empty()) ticket.share_time();
      leaders.push_back(&ticket);
    }
    return Pin();
  });

  if (!leaders.empty()) lead_many(types, leaders, loader);
  const Nanos give_up = give_up_time(options);
  auto next = missing.begin();
  for (auto& handle : handles) {
    if (!handle) handle = handle_to<Types>((*next++)->ticket.take_answer(give_up));
  }
  return handles;
}

}  // namespace mayfly::detail
