#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "common/measure.h"
#include "speed/workload.h"

namespace bench {

// What one contestant process is asked to measure.
struct Job {
  enum class Task { speed, memory, empty };

  Task task = Task::speed;
  std::string variant;
  Workload workload{};
  std::vector<unsigned> thread_counts;
  std::chrono::milliseconds window{};

  // Whether the variant's name holds `word`, as "hyperclock-auto" holds "auto".
  [[nodiscard]] bool is(const char* word) const { return variant.find(word) != std::string::npos; }
};

// Ends the process with a usage message if the arguments make no job.
Job parse_job(int argc, char** argv);

void report(const Throughput& throughput);
void report_bytes_each(std::size_t bytes, std::size_t count);

}  // namespace bench
