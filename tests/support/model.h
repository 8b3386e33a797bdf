#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <list>
#include <set>

#include "mayfly/options.h"
#include "mayfly/stats.h"

namespace mayfly::test {

// The plainest cache that keeps the promises: a list in order of use. It is told what the real cache's
// listener heard during each call, and throws Violation unless that is what the call had to remove.
class Model {
 public:
  using Time = std::int64_t;
  static constexpr Time kForever = std::numeric_limits<Time>::max();

  struct Rules {
    std::size_t max_entries;
    std::size_t max_bytes;
    Time ttl;
    Time idle_ttl;
    bool is_lru;
    double soft_limit;
  };

  struct Entry {
    int key;
    int id;
    std::size_t bytes;
    Time end_of_age;
    Time idle_ttl;
    Time deadline;
  };

  explicit Model(const Rules& rules) : rules_(rules) {}

  void hear(int id, RemovalCause cause);
  // After each call. Fails if something was heard that the call does not explain.
  void end_call() const;

  [[nodiscard]] const Entry* find(int key) const;
  int get(int key);
  bool put(int key, int id, const PutOptions& options);
  bool erase(int key, RemovalCause cause = RemovalCause::erased);
  bool set_ttl(int key, Time ttl);
  void advance(Time span);
  void resize(std::size_t max_entries, std::size_t max_bytes);
  void cleanup();

  [[nodiscard]] const std::list<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] const Rules& rules() const { return rules_; }
  [[nodiscard]] const Stats& stats() const { return stats_; }
  [[nodiscard]] Time now() const { return now_; }

 private:
  struct Removal {
    int id;
    RemovalCause cause;
    friend bool operator==(Removal, Removal) = default;
  };

  void renew(Entry& entry) const;
  void expect(Removal removal);
  void evict_down_to(std::size_t entries, std::size_t bytes);

  Rules rules_;
  Time now_ = 0;
  std::list<Entry> entries_;  // the live ones, least recently used first
  std::set<int> unswept_;     // expired, but not yet announced
  std::list<Removal> heard_;
  Stats stats_;
};

}  // namespace mayfly::test
