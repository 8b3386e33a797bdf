#pragma once

#include <chrono>
#include <cstdint>

#include "trace/request.h"

namespace mayfly::cli {

using Nanoseconds = std::chrono::nanoseconds;

// A request, cut down to what a simulation needs.
struct Event {
  static constexpr std::uint64_t kSizeMask = (std::uint64_t{1} << 55) - 1;
  static constexpr std::uint64_t kEveryKey = 1;  // of a clear: the lowest, so that every sample has it

  std::uint64_t key = 0;  // a hash of the text, never zero
  Nanoseconds time{0};    // since the first request
  Nanoseconds ttl{0};     // zero if the log gives none
  std::uint64_t size : 55 = 1;
  bool keeps_ttl : 1 = false;
  trace::Op op : 8 = trace::Op::get;

  // Whether the key may be in the cache because of it.
  [[nodiscard]] bool holds_value() const { return op == trace::Op::get || op == trace::Op::set; }
};

static_assert(sizeof(Event) == 32);

// What is known of a log once its first request has been read.
struct LogTraits {
  bool has_times = false;
  bool has_sizes = false;
  Nanoseconds start{0};  // since the Unix epoch
  bool has_unused_columns = false;
};

}  // namespace mayfly::cli
