// Variant: poco.

#include <Poco/ExpireLRUCache.h>

#include "speed/contestant.h"

namespace bench {
namespace {

// POCO looks up by the key's own type. One string a thread spares it an allocation a call.
std::uint64_t owned(std::uint64_t key) { return key; }
const std::string& owned(std::string_view key) {
  thread_local std::string buffer;
  return buffer = key;
}

template <class Kind>
class PocoCache {
 public:
  explicit PocoCache(const Job& job)
      : cache_(job.workload.capacity, std::chrono::milliseconds(kTtl).count()) {}

  bool read(typename Kind::View key) {
    const auto value = cache_.get(owned(key));
    if (value) keep(Kind::look_at(*value));
    return !value.isNull();
  }
  void put(typename Kind::View key) { cache_.add(owned(key), Kind::value(key)); }
  std::size_t size() { return cache_.size(); }

 private:
  Poco::ExpireLRUCache<typename Kind::Key, typename Kind::Value> cache_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { bench::run_contestant<bench::PocoCache>(argc, argv); }
