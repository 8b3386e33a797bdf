// A file of any content, compressed or not, read as the tool reads it by default.
#include "trace_check.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mayfly::trace::read_and_check({data, size}, {});
  return 0;
}
