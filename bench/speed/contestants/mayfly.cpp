// Variants: mayfly, mayfly-lru.

#include <mayfly/cache.h>

#include "speed/contestant.h"

namespace bench {
namespace {

template <class Kind>
class Mayfly {
 public:
  explicit Mayfly(const Job& job)
      : cache_({.max_entries = job.workload.capacity,
                .ttl = kTtl,
                .eviction = job.is("lru") ? mayfly::Eviction::lru : mayfly::Eviction::adaptive}) {}

  bool read(typename Kind::View key) {
    const auto value = cache_.get(key);
    if (value) keep(Kind::look_at(*value));
    return static_cast<bool>(value);
  }
  void put(typename Kind::View key) { cache_.put(key, Kind::value(key)); }
  std::size_t size() { return cache_.size(); }

 private:
  mayfly::Cache<typename Kind::Key, typename Kind::Value> cache_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { bench::run_contestant<bench::Mayfly>(argc, argv); }
