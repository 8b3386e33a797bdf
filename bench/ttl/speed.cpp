// What each TTL rule adds to a hit, and to a lookup that writes on a miss.
#include <fmt/core.h>
#include <mayfly/cache.h>
#include <mayfly/ttl.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/keys.h"
#include "common/measure.h"
#include "common/table.h"

namespace {

using namespace std::chrono_literals;
namespace ttl = mayfly::ttl;
using Cache = mayfly::Cache<std::uint64_t, std::uint64_t>;
using Keys = std::vector<std::uint64_t>;

constexpr std::size_t kDraws = 1 << 20;

bench::Batch batch_over(Cache& cache, const Keys& keys, std::size_t start) {
  return [&cache, &keys, next = start]() mutable {
    constexpr std::size_t kBatch = 256;
    const std::uint64_t* const batch = &keys[std::exchange(next, (next + kBatch) % kDraws)];
    std::uint64_t hits = 0;
    for (std::size_t at = 0; at < kBatch; ++at) {
      if (const auto value = cache.get(batch[at])) {
        bench::keep(*value);
        ++hits;
      } else {
        cache.put(batch[at], batch[at]);
      }
    }
    return bench::Tally{.operations = kBatch, .reads = kBatch, .hits = hits};
  };
}

// Appends millions of operations a second, on one thread and on two.
void measure(Cache::Options options, const Keys& keys, bench::Row& row) {
  options.max_entries = 100'000;
  options.ttl = 1h;
  Cache cache(std::move(options));
  std::vector<bench::Batch> batches;
  for (const std::size_t start : {std::size_t{0}, kDraws / 2}) {
    batches.push_back(batch_over(cache, keys, start));
    std::vector<double> rounds(5);
    for (double& round : rounds) round = bench::measure_throughput(batches, 80ms).millions_a_second;
    row.push_back(bench::figure(bench::median(rounds)));
  }
}

}  // namespace

// An argument runs only the rules whose names contain it.
int main(int argc, char** argv) {
  const std::string_view wanted = argc > 1 ? argv[1] : "";
  const std::vector<std::pair<std::string, Cache::Options>> settings{
      {"ttl alone", {}},
      {"idle_ttl", {.idle_ttl = 10min}},
      {"ByHitRate", {.ttl_policy = ttl::ByHitRate{}}},
      {"ByTimeOfDay", {.ttl_policy = ttl::ByTimeOfDay{}}},
      {"Sliding", {.ttl_policy = ttl::Sliding{}}},
      {"ByFrequency", {.ttl_policy = ttl::ByFrequency{}}},
      {"Learned", {.ttl_policy = ttl::Learned{}}},
      {"Learned, matching", {.ttl_policy = ttl::Learned{.match_idle_ttl = 1min}}},
      {"ByChangeRate", {.ttl_policy = ttl::ByChangeRate{}}},
      {"shortest(Learned, ByChangeRate)",
       {.ttl_policy = ttl::shortest(ttl::Learned{}, ttl::ByChangeRate{})}}};

  bench::become_multithreaded();
  const Keys resident = bench::keys_of<bench::Numbers>(bench::zipf_ranks(50'000, kDraws));
  const Keys too_many = bench::keys_of<bench::Numbers>(bench::zipf_ranks(1'000'000, kDraws));
  std::vector<bench::Row> rows{
      {"Rule", "Hits, 1 thread", "Hits, 2 threads", "Aside, 1 thread", "Aside, 2 threads"}};
  for (const auto& [name, options] : settings) {
    if (name.find(wanted) == std::string::npos) continue;
    rows.push_back({name});
    measure(options, resident, rows.back());
    measure(options, too_many, rows.back());
  }
  bench::print_table("Millions of operations a second", rows);
}
