// Usage: soak [SECONDS [shifting]]
// Runs mixed sizes, lifetimes and calls against one cache on the real clock, for 20 minutes by default. Fails
// if a read is wrong or late, or unless the process's resident memory stays flat and within 1.3x of
// max_bytes.
//
// The values are heap blocks, so the result also depends on malloc. With glibc's defaults, small long-lived
// blocks split the holes that large ones leave, and it fails; see MALLOC_MMAP_THRESHOLD_ in mallopt(3).
//
// With `shifting`, the whole load swings between small values and large ones. Room that the small ones' nodes
// leave cannot hold the large ones' heap blocks, so that run is only expected to stay flat.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "common/measure.h"
#include "mayfly/cache.h"

namespace {

using namespace std::chrono_literals;
using bench::Clock;
using Cache = mayfly::Cache<std::string, std::string>;

constexpr std::size_t kMaxBytes = std::size_t{128} << 20;
constexpr double kMostResident = 1.3;  // times max_bytes
constexpr double kMostGrowth = 1.05;   // of the last third's peak over the middle third's
constexpr int kThreads = 3;
constexpr int kCallsABurst = 150;
constexpr auto kBurstInterval = 10ms;
constexpr int kSamples = 1200;
constexpr int kSizeCycles = 6;

// Each value starts with this.
struct Label {
  std::uint64_t key;
  Clock::time_point deadline;
};

class Worker {
 public:
  Worker(Cache& cache, std::uint64_t seed) : cache_(cache), random_(seed) {}

  // Without a phase, each write draws its own.
  void call(std::optional<std::size_t> phase) {
    const auto rank = static_cast<std::uint64_t>(log_uniform(1e3, 1e9));
    const std::string key = fmt::format("{:0{}}", rank, rank % 8 == 0 ? 60 : 16);
    const Clock::time_point asked = Clock::now();
    if (Cache::Handle value = one_in(50) ? cache_.take(key) : cache_.get(key)) {
      Label label{};
      std::memcpy(&label, value->data(), sizeof label);
      if (label.key != rank || asked >= label.deadline) ++wrong_reads;
      if (one_in(100)) held_[random_() % held_.size()] = std::move(value);
      if (!one_in(5)) return;
    }
    constexpr std::array kLargest{400.0, 8'000.0, 200'000.0, 8'000.0};
    std::string value(
        static_cast<std::size_t>(log_uniform(20, kLargest[phase.value_or(random_()) % kLargest.size()])),
        '.');
    const std::chrono::duration<double> ttl(log_uniform(0.05, 3600));
    // The cache starts the lifetime a moment later, which on a busy machine can be a long one.
    const Label label{rank, Clock::now() + std::chrono::duration_cast<Clock::duration>(ttl) + 2s};
    std::memcpy(value.data(), &label, sizeof label);
    cache_.put(key, std::move(value),
               {.ttl = ttl, .idle_ttl = one_in(4) ? mayfly::Duration(30s) : mayfly::Duration::never()});
  }

  static inline std::atomic<std::uint64_t> wrong_reads{0};

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  double log_uniform(double least, double most) {
    return std::exp(std::uniform_real_distribution(std::log(least), std::log(most))(random_));
  }

  Cache& cache_;
  std::mt19937_64 random_;
  std::array<Cache::Handle, 16> held_;
};

double of_limit(std::size_t bytes) { return static_cast<double>(bytes) / kMaxBytes; }

}  // namespace

int main(int argc, char** argv) {
  const Clock::duration length = std::chrono::seconds(argc > 1 ? std::stoi(argv[1]) : 1200);
  const bool shifts = argc > 2;
  const Clock::time_point start = Clock::now();
  Cache cache({.max_bytes = kMaxBytes});

  // Each thread is replaced every few seconds.
  const auto work = [&] {
    for (Clock::time_point burst = start; burst < start + length;) {
      std::thread([&] {
        Worker worker(cache, std::random_device()());
        for (int left = 300; left != 0 && burst < start + length; --left) {
          const auto phase = static_cast<std::size_t>((burst - start) * 4 * kSizeCycles / length);
          for (int call = 0; call < kCallsABurst; ++call)
            worker.call(shifts ? std::optional(phase) : std::nullopt);
          std::this_thread::sleep_until(burst += kBurstInterval);
        }
      }).join();
    }
  };
  std::array<std::thread, kThreads> threads;
  for (std::thread& thread : threads) thread = std::thread(work);

  std::vector<double> resident;
  fmt::print("seconds   entries  bytes()  resident  (the last two as shares of max_bytes)\n");
  for (int sample = 1; sample <= kSamples; ++sample) {
    std::this_thread::sleep_until(start + (length * sample / kSamples));
    resident.push_back(of_limit(bench::resident_bytes()));
    if (sample % 25 != 0) continue;
    fmt::print("{:7} {:9} {:8.3f} {:9.3f}\n", (Clock::now() - start) / 1s, cache.size(),
               of_limit(cache.bytes()), resident.back());
    std::fflush(stdout);
  }
  for (std::thread& thread : threads) thread.join();

  const auto peak_of_third = [&](std::size_t third) {
    return std::ranges::max(std::span(resident).subspan(third * kSamples / 3, kSamples / 3));
  };
  const mayfly::Stats stats = cache.stats();
  fmt::print("{} puts, {} hits, {} evicted, {} expired, {} wrong reads\n", stats.puts, stats.hits,
             stats.evicted, stats.expired, Worker::wrong_reads.load());
  fmt::print("Peak resident in each third: {:.3f}, {:.3f}, {:.3f}\n", peak_of_third(0), peak_of_third(1),
             peak_of_third(2));
  const bool holds = Worker::wrong_reads == 0 && (shifts || std::ranges::max(resident) <= kMostResident) &&
                     peak_of_third(2) <= kMostGrowth * peak_of_third(1);
  fmt::print("{}\n", holds ? "Passed." : "FAILED.");
  return holds ? 0 : 1;
}
