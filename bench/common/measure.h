#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace bench {

using Clock = std::chrono::steady_clock;

// Makes the compiler compute `value`.
inline void keep(std::uint64_t value) { asm volatile("" : : "r"(value)); }

struct Tally {
  std::uint64_t operations = 0;
  std::uint64_t reads = 0;
  std::uint64_t hits = 0;
};

struct Throughput {
  double millions_a_second = 0;
  double hit_ratio = 0;  // NaN if nothing was read
};

// A few hundred operations: enough to hide the clock read between two batches.
using Batch = std::function<Tally()>;

// Runs each batch again and again on a thread of its own. A warm-up comes before the timed `window`.
Throughput measure_throughput(const std::vector<Batch>& batches, std::chrono::milliseconds window);

double seconds_to_run(const std::function<void()>& work);

// glibc skips the atomics in its locks and allocator until a process has had a second thread.
void become_multithreaded();

// How many cores this process may use.
unsigned core_count();

// The process's resident memory, less code and mapped files.
std::size_t resident_bytes();

double median(std::vector<double> samples);

}  // namespace bench
