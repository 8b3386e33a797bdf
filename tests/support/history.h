#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "support/token.h"

// What threads asked of a cache and what they got, and a check that one order of those calls explains it all.
namespace mayfly::test {

// `order` ranks the moments of a run. `time` is the cache's clock.
struct Moment {
  std::uint64_t order = 0;
  std::int64_t time = 0;
};

// A part of a call that acts on one key at one instant, somewhere between `start` and `end`.
struct Step {
  enum class Effect : std::uint8_t {
    none,
    read,    // renews the idle time
    touch,   // may have been a read
    store,   // `value`, for `ttl`
    update,  // the same, but keeps a live entry's lifetime
    erase,
    set_ttl,
    measure,     // `ttl` is what remaining_ttl said
    void_load,   // the first half of clear and erase_if
    sweep,       // the second half of clear
    erase_same,  // the second half of erase_if: only if the key still has `value`
    begin_load,  // of `value`
    end_load,    // stores `value`, unless no call ever stored it
    share,       // a loading call got `value` without loading: by a hit, or by joining its load
  };

  // For `seen`, beside a token's number and kAbsent.
  static constexpr int kUnseen = -1;
  static constexpr int kPresent = -2;

  int key = 0;
  Effect effect = Effect::none;
  int seen = kUnseen;
  int value = kAbsent;
  std::int64_t ttl = detail::kNever;
  Moment start = {};
  Moment end = {};
};

struct History {
  std::vector<std::vector<Step>> threads;  // each in its own order
  std::int64_t idle_ttl = detail::kNever;
  std::int64_t ttl_after_read = detail::kNever;  // a policy may cut a lifetime to this
  std::set<int> stored = {};                     // the loaded values that the cache took in
  std::set<int> failed = {};                     // the loads that threw
  std::set<int> evicted = {};
};

// "" if each key's steps are linearizable. Otherwise it lists those of a key that are not.
std::string check_history(const History& history);

}  // namespace mayfly::test
