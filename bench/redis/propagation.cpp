// How long after a put begins do other processes read its value?
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "common/measure.h"
#include "common/table.h"
#include "redis/suites.h"

namespace bench {
namespace {

constexpr std::size_t kReaders = 3;
constexpr std::size_t kMostWrites = 2000;
constexpr std::uint64_t kWatchedKey = 1;
constexpr std::chrono::milliseconds kWriteInterval{2};
constexpr std::chrono::microseconds kReadInterval{50};

using Times = std::array<Clock::time_point, kMostWrites + 1>;  // by version

struct Sightings {
  std::atomic<std::size_t> ready{0};
  std::array<Times, kReaders> seen{};
};

// A version that is overwritten before it is read counts as seen when its successor is.
[[noreturn]] void watch_versions(const rig::Server& server, std::size_t writes, Sightings& shared,
                                 Times& seen) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const Tiered<Numbers> cache = connect<Numbers>(server, 1000);
  ++shared.ready;
  for (std::size_t next = 1; next <= writes; std::this_thread::sleep_for(kReadInterval)) {
    const auto version = cache.get(kWatchedKey);
    while (version && next <= *version) seen[next++] = Clock::now();
  }
  _exit(0);
}

}  // namespace

void measure_propagation(double scale) {
  const std::size_t writes = scaled(kMostWrites, scale);
  const rig::Server server;
  void* const memory =
      mmap(nullptr, sizeof(Sightings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Sightings& shared = *new (memory) Sightings();
  std::vector<pid_t> readers;
  for (Times& seen : shared.seen) {
    readers.push_back(fork());
    if (readers.back() == 0) watch_versions(server, writes, shared, seen);
  }
  rig::wait_until("the readers have connected", [&] { return shared.ready == kReaders; });

  Tiered<Numbers> cache = connect<Numbers>(server, 1000);
  Times written;
  for (std::size_t version = 1; version <= writes; ++version) {
    std::this_thread::sleep_for(kWriteInterval);
    written[version] = Clock::now();
    require_done(cache.put(kWatchedKey, version));
  }
  for (const pid_t reader : readers) {
    int status = -1;
    if (waitpid(reader, &status, 0) < 0 || status != 0) throw std::runtime_error("a reader failed");
  }

  std::vector<double> delays;
  for (const Times& seen : shared.seen) {
    for (std::size_t version = 1; version <= writes; ++version) {
      delays.push_back(std::chrono::duration<double, std::milli>(seen[version] - written[version]).count());
    }
  }
  munmap(memory, sizeof(Sightings));
  std::ranges::sort(delays);
  const auto at = [&](double share) { return figure(delays[scaled(delays.size() - 1, share)]); };
  print_table(
      "From the start of a put until another process reads it, ms",
      {{"Sightings", "Median", "p99", "Worst"}, {std::to_string(delays.size()), at(0.5), at(0.99), at(1)}});
}

}  // namespace bench
