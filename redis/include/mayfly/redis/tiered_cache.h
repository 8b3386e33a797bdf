#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "mayfly/cache.h"
#include "mayfly/redis/codec.h"
#include "mayfly/redis/detail/tiers.h"
#include "mayfly/redis/options.h"
#include "mayfly/redis/status.h"

namespace mayfly::redis {

// A cache that many processes share through Redis or Valkey, with a near copy of what each one reads. Any
// number of threads may call it at once. A server in trouble makes no call throw or hang: reads miss, writes
// say so, and loads go to the loader. docs/redis.md has the guarantees.
//
//   mayfly::redis::TieredCache<std::string, std::string> users(
//       {.url = "redis://cache.internal", .name = "users", .local = {.max_entries = 10'000, .ttl = 5min}});
//   auto user = users.get_or_load(id, [&](const std::string& key) { return db.find_user(key); });
template <class Key, class Value, class Hash = SeededHash, class Equal = std::equal_to<Key>>
class TieredCache {
  static_assert(Encodable<Key> && Encodable<Value>,
                "mayfly: specialise mayfly::redis::Codec for this Key or Value");
  static_assert(!std::is_floating_point_v<Key>,
                "mayfly: 0.0 and -0.0 would be two shared keys; use an integer Key");

  using Tiers = detail::Tiers<Key, Value, Hash, Equal>;
  using Local = typename Tiers::Local;
  using OwnedKey = typename Local::OwnedKey;

 public:
  using Options = TieredOptions<typename Local::Options>;
  using Handle = mayfly::Handle<Value>;
  using KeyView = typename Local::KeyView;

  // Connects in the background, and keeps trying. `health()` tells whether that worked.
  explicit TieredCache(const Options& options, const Hash& hash = Hash(), const Equal& equal = Equal())
      : tiers_(std::make_unique<Tiers>(options, hash, equal)) {}

  // Empty if the key is absent, its value cannot be decoded, or the server cannot be reached.
  [[nodiscard, gnu::always_inline]] Handle get(KeyView key) const { return tiers_->read(key, IgnoreMiss()); }

  // One handle for each key of a range, in order.
  template <class Range = std::initializer_list<OwnedKey>>
  [[nodiscard]] std::vector<Handle> get_many(const Range& keys) const {
    return tiers_->read_many(keys, IgnoreMiss());
  }

  // One caller in the fleet runs `loader(const Key&)`, which returns a Value, a std::optional<Value> or a
  // Loaded<Value>. A put or erase from anywhere wins over it. The handle is empty only for "not found".
  template <class Loader>
  [[gnu::always_inline]] Handle get_or_load(KeyView key, Loader&& loader) {
    std::optional<detail::Presence> presence;
    Handle handle =
        tiers_->read(key, [&presence](const std::string&, detail::Presence told) { presence = told; });
    if (!handle) [[unlikely]] {
      handle = tiers_->load_one(key, presence, loader);
    }
    return handle;
  }

  // `loader(const std::vector<Key>&)` returns one answer for each key, in order. It gets the keys that nobody
  // has or is loading, and is called again only for those that another loader gave up.
  template <class Range = std::initializer_list<OwnedKey>, class Loader>
  std::vector<Handle> get_or_load_many(const Range& keys, Loader&& loader) {
    return tiers_->read_or_load_many(keys, loader);
  }

  // Whatever the status, no later call in this process sees the old value.
  Status put(KeyView key, const Value& value, const WriteOptions& options = {}) {
    return write_one(key, tiers_->prepare(key, value, options.ttl));
  }
  Status erase(KeyView key) { return write_one(key, {.key = Tiers::bytes_of(key), .value = {}}); }

  // One status for each (key, value) pair of a range, in order. They are pipelined, not atomic.
  template <class Range = std::initializer_list<std::pair<Key, Value>>>
  [[nodiscard]] std::vector<Status> put_many(const Range& entries, const WriteOptions& options = {}) {
    std::vector<detail::Write> writes;
    writes.reserve(static_cast<std::size_t>(std::ranges::distance(entries)));
    for (const auto& [key, value] : entries) writes.push_back(tiers_->prepare(key, value, options.ttl));
    return tiers_->write(writes, [&](const auto& visit) {
      for (const auto& [key, value] : entries) visit(key);
    });
  }

  template <class Range = std::initializer_list<OwnedKey>>
  [[nodiscard]] std::vector<Status> erase_many(const Range& keys) {
    std::vector<detail::Write> writes;
    writes.reserve(static_cast<std::size_t>(std::ranges::distance(keys)));
    for (const auto& key : keys) writes.push_back({.key = Tiers::bytes_of(key), .value = {}});
    return tiers_->write(writes, [&](const auto& visit) {
      for (const auto& key : keys) visit(key);
    });
  }

  [[nodiscard]] TieredStats stats() const { return {tiers_->near().stats(), tiers_->client().stats()}; }
  // Waits, up to `timeout`, for a first attempt to connect that is still under way.
  [[nodiscard]] Health health() const { return tiers_->client().health(); }
  // The near copies, for `size`, `bytes`, `contains` and `ttl_lifetimes`.
  [[nodiscard]] const Local& local() const { return tiers_->near(); }

 private:
  struct IgnoreMiss {
    void operator()(const std::string& /*key*/, detail::Presence /*presence*/) const {}
  };

  Status write_one(KeyView key, const detail::Write& write) {
    return tiers_->write(std::span(&write, 1), [&](const auto& visit) { visit(key); }).front();
  }

  std::unique_ptr<Tiers> tiers_;
};

}  // namespace mayfly::redis
