// The typed side of a ticket: its key, its loader's result and its answer.
#pragma once

#include <concepts>
#include <exception>
#include <type_traits>
#include <utility>

#include "mayfly/detail/load/ticket.h"
#include "mayfly/loaded.h"

namespace mayfly::detail {

template <class Types>
typename Types::Keyed keyed_for(typename Types::KeyView key) {
  static_assert(std::copy_constructible<typename Types::Key>,
                "mayfly: loading calls need a Key that can be copied");
  return {std::in_place, key};
}

template <class Types>
[[gnu::always_inline]] inline auto handle_to(Answer&& answer) {
  return Types::handle(std::move(answer.value), answer.is_stale);
}

template <class Types, class ValueArg>
void deliver_value(const Types& types, Ticket& ticket, ValueArg&& value, PutOptions* options) {
  Draft draft(ticket.core(), ticket.hash(), options);
  types.build(draft, Types::Item::key_of(ticket.key()).view(), std::forward<ValueArg>(value));
  if (options != nullptr) options->ttl = ticket.left_of(options->ttl);  // last, as building takes time too
  ticket.found(draft);
}

// Moves the value out.
template <class Types>
void deliver_loaded(const Types& types, Ticket& ticket, Loaded<typename Types::Value>& loaded) {
  if (!loaded.value) return ticket.not_found(loaded.ttl);
  PutOptions options{.ttl = loaded.ttl, .bytes = loaded.bytes, .ttl_is_cap = true};
  deliver_value(types, ticket, std::move(*loaded.value), loaded.ttl || loaded.bytes ? &options : nullptr);
}

template <class Types, class Result, class Value = typename Types::Value>
void deliver(const Types& types, Ticket& ticket, Result&& result) {
  if constexpr (SourceOf<Result, Value> && !TextPointerFor<Result, Value>) {
    deliver_value(types, ticket, std::forward<Result>(result), nullptr);
  } else if constexpr (std::convertible_to<Result, Loaded<Value>>) {
    Loaded<Value> loaded = std::forward<Result>(result);
    deliver_loaded(types, ticket, loaded);
  } else {
    static_assert(SourceOf<Result, Value>,
                  "mayfly: a loader must return a Value, a std::optional<Value> or a mayfly::Loaded<Value>");
  }
}

// Null if `step` returns. Whatever deals with the failure then runs outside the handler.
template <class Step>
[[gnu::always_inline]] inline Failure failure_of(Step step) {
  try {
    step();
    return nullptr;
  } catch (...) {
    return make_failure(std::current_exception());
  }
}

// Runs `step`, and fails the ticket with any exception.
template <class Step>
[[gnu::always_inline]] inline void attempt(Ticket& ticket, Step step) {
  if (Failure failure = failure_of(step)) [[unlikely]] {
    ticket.failed(std::move(failure));
  }
}

template <class Types, class Loader>
void lead(const Types& types, Ticket& ticket, Loader& loader) {
  static_assert(std::invocable<Loader&, const typename Types::Key&>,
                "mayfly: a loader must take a const Key&");
  attempt(ticket, [&] { deliver(types, ticket, loader(Types::Item::key_of(ticket.key()).get())); });
}

}  // namespace mayfly::detail
