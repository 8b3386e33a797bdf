// The typed side of a ticket that leads: run the loader, and end the flight with what it says.
#pragma once

#include <concepts>
#include <exception>
#include <type_traits>
#include <utility>

#include "mayfly/detail/load/ticket.h"
#include "mayfly/detail/modify.h"
#include "mayfly/loaded.h"

namespace mayfly::detail {

template <class Types, class ValueArg>
void deliver_value(const Types& types, Ticket& ticket, ValueArg&& value, const PutOptions* options) {
  Draft draft(ticket.core(), ticket.hash(), options);
  types.build(draft, Types::Item::key_of(ticket.key()).view(), std::forward<ValueArg>(value));
  ticket.found(draft);
}

template <class Types, class Result, class Value = typename Types::Value>
void deliver(const Types& types, Ticket& ticket, Result&& result) {
  if constexpr (PlainAnswer<Result, Value>) {
    static_assert(std::constructible_from<Value, Result>,
                  "mayfly: a loader must return a Value, a std::optional<Value> or a mayfly::Loaded<Value>");
    deliver_value(types, ticket, std::forward<Result>(result), nullptr);
  } else if (Loaded<Value> loaded(std::forward<Result>(result)); loaded.value) {
    const PutOptions options = ticket.options_for(loaded.ttl, loaded.bytes);
    deliver_value(types, ticket, std::move(*loaded.value), &options);
  } else {
    ticket.not_found(loaded.ttl);
  }
}

// Runs `step`, and fails the ticket with any exception.
template <class Step>
void attempt(Ticket& ticket, Step step) {
  std::exception_ptr error;
  try {
    step();
    return;
  } catch (...) {
    error = std::current_exception();
  }
  ticket.failed(error);
}

template <class Types, class Loader>
void lead(const Types& types, Ticket& ticket, Loader& loader) {
  static_assert(std::invocable<Loader&, const typename Types::Key&>,
                "mayfly: a loader must take a const Key&");
  attempt(ticket, [&] { deliver(types, ticket, loader(Types::Item::key_of(ticket.key()).get())); });
}

}  // namespace mayfly::detail
