// Variant: textbook.

#include "common/textbook_cache.h"
#include "speed/contestant.h"

namespace bench {
namespace {

template <class Kind>
class Textbook {
 public:
  explicit Textbook(const Job& job) : cache_(job.workload.capacity) {}

  bool read(typename Kind::View key) { return cache_.read(key); }
  void put(typename Kind::View key) { cache_.put(key, Kind::value(key), kTtl); }
  std::size_t size() { return cache_.size(); }

 private:
  TextbookCache<Kind> cache_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { bench::run_contestant<bench::Textbook>(argc, argv); }
