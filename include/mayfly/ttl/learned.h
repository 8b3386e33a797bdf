// Rules that learn lifetimes from the cache's own traffic.
#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "mayfly/duration.h"

namespace mayfly::ttl {

// Keeps an idle entry for as long as keys that were used like it tend to come back. Set at most one of the
// first two fields; with neither, `hit_worth` is a minute.
struct Learned {
  // How long an entry may be held to earn one hit.
  std::optional<Duration> hit_worth = {};
  // Aim for the hits that this `idle_ttl` would give.
  std::optional<Duration> match_idle_ttl = {};
  // Judge an entry by its bytes: one twice the mean size must earn its hit in half the time.
  bool by_size = false;
  // No entry is dropped sooner after a use. The default is a 64th of `hit_worth`, or a 16th of
  // `match_idle_ttl`.
  std::optional<Duration> min_lifetime = {};
};

template <class Fingerprint>
struct ByChangeRateOf;

// Reloads a key sooner the more often its value turns out to have changed, and the more it is read. Needs
// `Options::ttl`, which alone bounds how old a stale value can be.
//
// A new value is compared with the one it replaces by `==`. If that one has already been freed, their hashes
// are compared; strings, containers, plain structs and types with std::hash have one. Smart pointers are
// followed.
struct ByChangeRate {
  // How many loads from the origin are worth spending to avoid one stale read.
  double stale_read_cost = 10;
  Duration min_lifetime = std::chrono::seconds(1);

  // Compares `fingerprint(value)` instead: a version, an ETag, or anything else that has a hash.
  template <class Fingerprint>
  [[nodiscard]] ByChangeRateOf<Fingerprint> compared_by(Fingerprint fingerprint) const {
    return {*this, std::move(fingerprint)};
  }
};

template <class Fingerprint>
struct ByChangeRateOf {
  ByChangeRate settings;
  Fingerprint fingerprint;
};

}  // namespace mayfly::ttl
