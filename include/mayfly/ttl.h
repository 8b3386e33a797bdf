// Rules by which the cache chooses each entry's lifetime. Assign one to `Options::ttl_policy`.
//
//   options.ttl = 15min;
//   options.ttl_policy = mayfly::ttl::Learned{.hit_worth = 60s};
//
// `Options::ttl` caps every rule, and an entry put with a TTL of its own keeps exactly that. A rule is only
// settings: each cache makes its own state from it, and throws std::invalid_argument if they are bad.
#pragma once

#include "mayfly/ttl/classic.h"  // ByFrequency, Sliding, ByHitRate, ByTimeOfDay
#include "mayfly/ttl/combine.h"  // shortest, longest, scaled
#include "mayfly/ttl/detail/maker.h"
#include "mayfly/ttl/learned.h"  // Learned, ByChangeRate
#include "mayfly/ttl/lifetime.h"

// A rule of your own is a function of the key and value that returns any duration, or a type with these
// members, of which only the first is needed:
//
//   Duration on_create(const Key&, const Value&) const;
//   Duration on_update(const Key&, const Value&, std::chrono::nanoseconds remaining) const;
//   Duration on_read(const Key&, const Value&, std::chrono::nanoseconds remaining) const;
//   std::vector<mayfly::ttl::Lifetime> lifetimes() const;
//
// Each hook returns the entry's lifetime from now: `remaining` keeps its deadline, and zero or less ends it.
// Hooks run outside the cache's locks, on many threads at once. Take a string key as std::string_view to save
// a copy.
