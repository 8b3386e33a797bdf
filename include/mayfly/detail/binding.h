// The typed half of a cache: it hashes, compares and constructs, and leaves the rest to compiled code.
#pragma once

#include <concepts>
#include <cstdint>
#include <new>
#include <string>
#include <utility>

#include "mayfly/detail/keys.h"
#include "mayfly/detail/load/lead.h"
#include "mayfly/detail/read.h"
#include "mayfly/detail/settings.h"
#include "mayfly/detail/write.h"
#include "mayfly/handle.h"
#include "mayfly/options.h"

namespace mayfly::detail {

template <class KeyType, class ValueType, class Hash, class Equal>
class Binding final : public Hooks {
  using KeyRules = Keys<KeyType, Hash, Equal>;

 public:
  using Key = KeyType;
  using Value = ValueType;
  using KeyView = typename KeyRules::View;
  using OwnedKey = typename KeyRules::Owned;
  using Item = Entry<Key, typename KeyRules::Stored, Value>;
  using Keyed = typename Item::Keyed;
  using Options = CacheOptions<Item>;

  Binding(Options& options, Hash hash, Equal equal)
      : keys_{std::move(hash), std::move(equal)},
        weigher_(std::move(options.weigher)),
        on_removal_(std::move(options.on_removal)),
        loader_(std::move(options.loader)) {}

  Core& open(Options& options) const {
    return open_cache({.type = Item::type(),
                       .max_entries = options.max_entries,
                       .max_bytes = options.max_bytes,
                       .ttl = options.ttl,
                       .idle_ttl = options.idle_ttl,
                       .ttl_jitter = options.ttl_jitter,
                       .eviction = options.eviction,
                       .soft_limit = options.soft_limit,
                       .has_weigher = weigher_ != nullptr,
                       .has_listener = on_removal_ != nullptr,
                       .clock = std::move(options.clock),
                       .background_cleanup = options.background_cleanup,
                       .seed = options.seed,
                       .loading = {.has_loader = loader_ != nullptr,
                                   .refresh_ahead = options.refresh_ahead,
                                   .executor = std::move(options.executor),
                                   .stale_while_revalidate = options.stale_while_revalidate,
                                   .stale_if_error = options.stale_if_error,
                                   .not_found_ttl = options.not_found_ttl,
                                   .error_ttl = options.error_ttl}},
                      this, [&](const PolicyContext& context) { return options.ttl_policy.make(context); });
  }

  struct Matches {
    [[gnu::always_inline]] bool operator()(const Node& node) const {
      return keys->are_equal(Item::key_of(node), key);
    }

    const KeyRules* keys;
    KeyView key;
  };

  [[nodiscard]] Matches matches(KeyView key) const { return {&keys_, key}; }
  [[nodiscard]] std::uint64_t hash_of(const Core& core, KeyView key) const {
    return keys_.hash_of(core.hasher, key);
  }

  // Calls a compiled operation with the key.
  template <class Operation, class... Args>
  auto with_probe(Operation operation, Core& core, KeyView key, Args... args) const {
    return operation(core, Probe{.hash = hash_of(core, key), .matches = matches(key)}, args...);
  }

  [[gnu::always_inline]] static Handle<Value> handle(Pin pin, bool stale = false) {
    const Value* value = pin ? std::addressof(Item::of(*pin.node()).value) : nullptr;
    return {std::move(pin), value, stale};
  }

  template <class KeyArg, class ValueArg>
  static const Item& construct(Draft& draft, KeyArg&& key, ValueArg&& value) {
    const Item& item = *::new (draft.node) Item(std::forward<KeyArg>(key), std::forward<ValueArg>(value));
    draft.is_built = true;
    return item;
  }

  template <class KeyArg, class ValueArg>
  void build(Draft& draft, KeyArg&& key, ValueArg&& value) const {
    const Item& item = construct(draft, std::forward<KeyArg>(key), std::forward<ValueArg>(value));
    if (weigher_ == nullptr) {
      draft.measure = item.key.heap() + heap_bytes(item.value);
    } else if (draft.options == nullptr || !draft.options->bytes) {
      draft.measure = weigher_(item.key.get(), item.value);
    }
  }

  [[nodiscard]] const auto& loader() const {
    if (loader_ == nullptr) throw_no_loader();
    return loader_;
  }

  [[nodiscard]] bool same_key(const Node& left, const Node& right) const override {
    return keys_.are_equal(Item::key_of(left), Item::key_of(right).view());
  }

  std::size_t copy_key(const Node& source, void* place) const override {
    if constexpr (std::copy_constructible<Key>) {
      return (::new (place) Keyed(std::in_place, Item::key_of(source).view()))->key.heap();
    } else {
      return 0;  // only loading calls copy keys, and they refuse this type
    }
  }

  void notify(const Node& node, RemovalCause cause, std::string& scratch) const override {
    on_removal_(Item::key_of(node).get(scratch), Item::of(node).value, cause);
  }

  void reload(Ticket& ticket) const override {
    if constexpr (std::copy_constructible<Key> && std::move_constructible<Value>)
      lead(*this, ticket, loader_);
  }

 private:
  [[no_unique_address]] KeyRules keys_;
  decltype(Options::weigher) weigher_;
  decltype(Options::on_removal) on_removal_;
  decltype(Options::loader) loader_;
};

}  // namespace mayfly::detail
