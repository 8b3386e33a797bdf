#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "mayfly/duration.h"
#include "mayfly/redis/coherence.h"
#include "mayfly/redis/status.h"
#include "mayfly/redis/tls_options.h"
#include "mayfly/stats.h"

namespace mayfly::redis {

// `TieredCache<Key, Value>::Options`. A bad value makes the constructor throw std::invalid_argument.
template <class LocalOptions>
struct TieredOptions {
  // redis[s]://[user:password@]host[:port][/database]. For a Cluster, any one node.
  std::string url = {};
  // Required. Caches of one name share their entries.
  std::string name = {};
  // The near cache. Its `ttl`, `ttl_policy`, `ttl_jitter` and `not_found_ttl` also govern the shared entries.
  LocalOptions local = {};
  TlsOptions tls = {};
  Coherence coherence = Coherence::tracking;

  // The longest a request waits for the server.
  Duration timeout = std::chrono::seconds(1);
  // Near copies are served only this long after the last heartbeat that was answered. It bounds their
  // staleness.
  Duration heartbeat_timeout = std::chrono::seconds(2);
  // The greatest age of a near copy, for changes that the server does not announce.
  Duration near_ttl = std::chrono::minutes(5);
  // How long a loader that has died keeps others waiting. A live one renews its lease.
  Duration lease = std::chrono::seconds(2);
  // How long to wait for another process's live loader, before loading without it.
  Duration load_wait = std::chrono::seconds(30);
};

struct WriteOptions {
  // Exactly this, whatever `local` says. Under a millisecond, the put fails and the old value is erased.
  std::optional<Duration> ttl = {};
};

struct TieredStats {
  Stats local;  // its `loads` are the reads that went to the server
  SharedStats shared;
};

}  // namespace mayfly::redis
