// What each call and each feature costs on one thread, in a small cache and a large one.

#include <fmt/core.h>

#include <cstdlib>

#include "calls/tables.h"

int main(int argc, char** argv) {
  const bench::Arguments arguments = bench::parse_arguments(argc, argv, {1'000, 10'000'000}, {1'000});
  bench::print_each_call(arguments);
  bench::print_each_feature(arguments);
  if (const char* folder = std::getenv("MAYFLY_TRACES")) {
    bench::print_each_trace(arguments, folder);
  } else {
    fmt::print("\nNo real trace was timed. Set MAYFLY_TRACES to a folder of NAME.keys.zst files for that.\n");
  }
}
