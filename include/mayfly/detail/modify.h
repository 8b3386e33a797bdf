// The typed side of put, put_if_absent and compute.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "mayfly/detail/read.h"
#include "mayfly/detail/write.h"
#include "mayfly/handle.h"

namespace mayfly::detail {

// Whether a user's function answers with a value, rather than with something that may hold one.
template <class Answer, class Value>
concept PlainAnswer =
    std::same_as<std::remove_cvref_t<Answer>, Value> ||
    !(kIsA<std::remove_cvref_t<Answer>, std::optional> || kIsA<std::remove_cvref_t<Answer>, Loaded> ||
      std::same_as<std::remove_cvref_t<Answer>, std::nullopt_t>);

template <class Types, class ValueArg>
inline bool put(const Types& types, Core& core, typename Types::OwnedKey&& key, ValueArg&& value,
                const PutOptions* options) {
  Draft draft(core, types.hash_of(core, key), options);
  types.build(draft, std::move(key), std::forward<ValueArg>(value));
  return store(core, draft);
}

template <class Types, class ValueArg>
bool put_if_absent(const Types& types, Core& core, typename Types::OwnedKey&& key, ValueArg&& value,
                   const PutOptions& options) {
  const std::uint64_t hash = types.hash_of(core, key);
  if (find<Access::peek>(core, hash, types.matches(key))) return false;
  Draft draft(core, hash, &options);
  types.build(draft, std::move(key), std::forward<ValueArg>(value));
  return store_if(core, draft, kNoNode, nullptr) == Stored::yes;
}

template <class Types, class Update, class Value = typename Types::Value>
Handle<Value> compute(const Types& types, Core& core, typename Types::KeyView key, Update& update,
                      const PutOptions& options) {
  static_assert(std::invocable<Update&, const Value*>,
                "mayfly: compute's function must take a const Value*, which is null if the key is absent");
  const std::uint64_t hash = types.hash_of(core, key);
  const auto matches = types.matches(key);
  for (unsigned own_conflicts = 0;; note_conflict(core, hash, own_conflicts)) {
    const Pin current = find<Access::peek>(core, hash, matches);
    const Value* const before = current ? std::addressof(Types::Item::of(*current.node()).value) : nullptr;
    std::optional<Value> after;
    if constexpr (PlainAnswer<std::invoke_result_t<Update&, const Value*>, Value>) {
      after.emplace(update(before));
    } else if (std::optional<Value> answer = update(before)) {
      after.emplace(std::move(*answer));
    }

    if (!after) {
      if (erase_if_unchanged(core, {.hash = hash, .matches = matches}, current.number())) return {};
      continue;
    }
    Draft draft(core, hash, &options);
    types.build(draft, key, std::move(*after));
    Pin stored;
    if (store_if(core, draft, current.number(), &stored) != Stored::conflict) {
      return Types::handle(std::move(stored));
    }
  }
}

}  // namespace mayfly::detail
