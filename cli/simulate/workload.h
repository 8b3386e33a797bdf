#pragma once

#include <cstdint>
#include <iosfwd>

namespace mayfly::cli {

// A made-up shop: items of very unequal popularity, sessions that are busy for a while and then never return,
// and searches that are each seen once.
struct Workload {
  std::uint64_t requests = 1'000'000;
  std::uint64_t items = 100'000;
  double skew = 1.0;       // Zipf's exponent
  double rate = 200;       // requests a second
  double sessions = 0.25;  // this and the next are shares of the requests
  double one_offs = 0.05;
  double writes = 0;  // the share of the requests for items that change the item
  bool keys_only = false;
  std::uint64_t seed = 1;
};

// As `time,key,size,op` with a header, or one key a line. Stops if `out` fails.
void write_workload(const Workload& workload, std::ostream& out);

}  // namespace mayfly::cli
