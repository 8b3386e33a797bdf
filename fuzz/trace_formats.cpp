// Each format's parser, past its first bad line. The first byte chooses the format.
#include "trace_check.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mayfly::trace;
  if (size == 0) return 0;
  const auto format = static_cast<Format>(static_cast<std::uint8_t>(data[0] - '0') % kFormatNames.size());
  read_and_check({data + 1, size - 1}, {.format = format, .skip_bad_lines = true});
  return 0;
}
