// The typed side of the bulk and loading calls.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "mayfly/completion.h"
#include "mayfly/detail/load/lead.h"
#include "mayfly/detail/read.h"
#include "mayfly/handle.h"

namespace mayfly::detail {

// A hit, unless the caller has to refresh it. A miss is left for a ticket to count.
template <class Types>
[[gnu::always_inline]] inline Pin find_fresh(const Types& types, Core& core, typename Types::KeyView key,
                                             std::uint64_t hash) {
  Pin hit = find<Access::load>(core, hash, types.matches(key));
  if (core.refreshes && hit && wants_refresh(core, hit.number(), hash)) [[unlikely]] {
    return {};
  }
  return {*core.nodes, hit.detach()};
}

template <class Types, class Loader>
[[gnu::noinline]] auto load(const Types& types, Core& core, typename Types::KeyView key, std::uint64_t hash,
                            Loader& loader, const LoadOptions& options) {
  const typename Types::Keyed keyed(std::in_place, key);
  Ticket ticket(core, hash, keyed);
  if (ticket.leads()) lead(types, ticket, loader);
  Answer answer = ticket.take_answer(options.timeout ? give_up_time(*options.timeout) : kNever);
  return Types::handle(std::move(answer.value), answer.is_stale);
}

template <class Types, class Loader>
[[gnu::always_inline]] inline auto get_or_load(const Types& types, Core& core, typename Types::KeyView key,
                                               Loader& loader, const LoadOptions& options) {
  static_assert(std::copy_constructible<typename Types::Key>,
                "mayfly: loading calls need a Key that can be copied");
  const std::uint64_t hash = types.hash_of(core, key);
  if (Pin hit = find_fresh(types, core, key, hash)) [[likely]] {
    return Types::handle({*core.nodes, hit.detach()});
  }
  auto loaded = load(types, core, key, hash, loader, options);
  return loaded;
}

// Calls `visit(key, hash)` for each key in order, with its bucket and node already on their way from memory.
template <class Types, class Range, class Visit>
void for_each_prefetched(const Types& types, Core& core, const Range& keys, Visit visit) {
  constexpr std::size_t kGroup = 16;
  std::array<std::uint64_t, kGroup> hashes{};
  for (auto ahead = std::begin(keys); ahead != std::end(keys);) {
    auto key = ahead;
    std::size_t count = 0;
    for (; count < kGroup && ahead != std::end(keys); ++count, ++ahead) {
      hashes[count] = types.hash_of(core, *ahead);
      __builtin_prefetch(&core.index.home_of(hashes[count]));
    }
    for (std::size_t index = 0; index < count; ++index) prefetch_node(core, hashes[index]);
    for (std::size_t index = 0; index < count; ++index, ++key) visit(*key, hashes[index]);
  }
}

template <class Types, class Range>
auto get_many(const Types& types, Core& core, const Range& keys) {
  std::vector<Handle<typename Types::Value>> handles;
  handles.reserve(static_cast<std::size_t>(std::distance(std::begin(keys), std::end(keys))));
  for_each_prefetched(types, core, keys, [&](typename Types::KeyView key, std::uint64_t hash) {
    // Counted, to leave the thread's first hazard slot free for the next key.
    handles.push_back(Types::handle(find<Access::get>(core, hash, types.matches(key)).share()));
  });
  return handles;
}

template <class Types>
struct BulkTicket {
  BulkTicket(Core& core, typename Types::KeyView key, std::uint64_t hash, std::size_t place)
      : keyed(std::in_place, key), ticket(core, hash, keyed), position(place) {}

  typename Types::Keyed keyed;
  Ticket ticket;
  std::size_t position;
};

template <class Types, class Loader>
void lead_many(const Types& types, const std::vector<Ticket*>& leaders, Loader& loader) {
  std::exception_ptr error;
  try {
    std::vector<typename Types::Key> keys;
    keys.reserve(leaders.size());
    for (const Ticket* ticket : leaders) keys.push_back(Types::Item::key_of(ticket->key()).get());
    auto results = loader(std::as_const(keys));
    if (results.size() != keys.size()) {
      throw std::length_error("mayfly: a bulk loader must return one answer for each key, in order");
    }
    for (std::size_t index = 0; index < keys.size(); ++index) {
      attempt(*leaders[index], [&] { deliver(types, *leaders[index], std::move(results[index])); });
    }
    return;
  } catch (...) {
    error = std::current_exception();
  }
  for (Ticket* ticket : leaders) ticket->failed(error);
}

// It waits for others' loads only after ending its own, so two bulk calls cannot wait for each other.
template <class Types, class Range, class Loader>
auto get_or_load_many(const Types& types, Core& core, const Range& keys, Loader& loader,
                      const LoadOptions& options) {
  const Nanos give_up = options.timeout ? give_up_time(*options.timeout) : kNever;
  std::vector<Handle<typename Types::Value>> handles;
  handles.reserve(static_cast<std::size_t>(std::distance(std::begin(keys), std::end(keys))));
  std::vector<std::unique_ptr<BulkTicket<Types>>> missing;
  std::vector<Ticket*> leaders;
  for_each_prefetched(types, core, keys, [&](typename Types::KeyView key, std::uint64_t hash) {
    handles.push_back(Types::handle(find_fresh(types, core, key, hash).share()));
    if (handles.back()) return;
    missing.push_back(std::make_unique<BulkTicket<Types>>(core, key, hash, handles.size() - 1));
    Ticket& ticket = missing.back()->ticket;
    if (!ticket.leads()) return;
    if (!leaders.empty()) ticket.share_time();
    leaders.push_back(&ticket);
  });

  if (!leaders.empty()) lead_many(types, leaders, loader);
  for (const auto& entry : missing) {
    Answer answer = entry->ticket.take_answer(give_up);
    handles[entry->position] = Types::handle(std::move(answer.value), answer.is_stale);
  }
  return handles;
}

template <class Types, class Receive>
class TypedReceiver final : public Receiver {
 public:
  explicit TypedReceiver(Receive callback) : receive_(std::move(callback)) {}

  void receive(Answer answer) override {
    receive_(Types::handle(std::move(answer.value), answer.is_stale),
             answer.failure ? *answer.failure : std::exception_ptr());
  }

 private:
  Receive receive_;
};

template <class Types>
void complete(DetachedLoad& load, Loaded<typename Types::Value>&& loaded) {
  load.finish([&](const Hooks& hooks,
                  Ticket& ticket) { deliver(static_cast<const Types&>(hooks), ticket, std::move(loaded)); },
              [&](Draft& draft, const Node& key) {
                if (loaded.value)
                  Types::construct(draft, Types::Item::key_of(key).view(), std::move(*loaded.value));
              });
}

template <class Types, class Start, class Receive>
void get_or_load_async(const Types& types, Core& core, typename Types::KeyView key, Start& start,
                       Receive&& receive) {
  using Value = typename Types::Value;
  static_assert(
      std::invocable<Start&, const typename Types::Key&, Completion<Value>>,
      "mayfly: get_or_load_async's second argument must take (const Key&, mayfly::Completion<Value>)");
  static_assert(std::invocable<Receive&, Handle<Value>, std::exception_ptr>,
                "mayfly: get_or_load_async's third argument must take (Handle, std::exception_ptr)");
  const std::uint64_t hash = types.hash_of(core, key);
  if (Pin hit = find_fresh(types, core, key, hash)) {
    DetachedLoad::answer(core, [&] { receive(Types::handle(std::move(hit)), std::exception_ptr()); });
    return;
  }
  const typename Types::Keyed keyed(std::in_place, key);
  DetachedLoad::begin(
      core, hash, keyed,
      std::make_unique<TypedReceiver<Types, std::decay_t<Receive>>>(std::forward<Receive>(receive)),
      [&](const std::shared_ptr<DetachedLoad>& load) {
        start(keyed.key.get(), Completion<Value>(load, &complete<Types>));
      });
}

}  // namespace mayfly::detail
