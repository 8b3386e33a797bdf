// A cache's options without its types, and the calls that begin and end the compiled cache.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "mayfly/detail/core.h"
#include "mayfly/detail/store/entry.h"
#include "mayfly/options.h"

namespace mayfly::detail {

class Ticket;

// What the compiled operations ask of the key and value types.
class Hooks {
 public:
  virtual ~Hooks() = default;

  [[nodiscard]] virtual bool same_key(const Node& left, const Node& right) const = 0;
  // Constructs a node with a key and no value at `place`. Returns the heap that the key owns.
  virtual std::size_t copy_key(const Node& source, void* place) const = 0;
  virtual void notify(const Node& node, RemovalCause cause, std::string& scratch) const = 0;
  // Runs the cache's own loader for a ticket that leads.
  virtual void reload(Ticket& ticket) const = 0;
};

struct LoadSettings {
  bool has_loader;
  double refresh_ahead;
  Executor executor;
  std::optional<Duration> stale_while_revalidate;
  std::optional<Duration> stale_if_error;
  std::optional<Duration> not_found_ttl;
  std::optional<Duration> error_ttl;
};

struct Settings {
  EntryType type;
  Limit max_entries;
  Limit max_bytes;
  std::optional<Duration> ttl;
  std::optional<Duration> idle_ttl;
  double ttl_jitter;
  Eviction eviction;
  double soft_limit;
  bool has_weigher;
  bool has_listener;
  std::shared_ptr<ManualClock> clock;
  bool background_cleanup;
  std::optional<std::uint64_t> seed;
  LoadSettings loading;
};

using MakePolicy = FunctionRef<std::unique_ptr<LifetimePolicy>(const PolicyContext&)>;

// The cache takes over `hooks`, even if this throws.
Core& open_cache(Settings settings, const Hooks* hooks, MakePolicy make_policy);
void close_cache(Core& core) noexcept;

}  // namespace mayfly::detail
