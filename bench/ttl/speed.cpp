// What each TTL rule adds to a hit, and to a lookup that writes on a miss.
#include <fmt/core.h>
#include <mayfly/cache.h>
#include <mayfly/ttl.h>

#include <chrono>
#include <cstdint>
#include <span>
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

using Settings = std::vector<std::pair<std::string, Cache::Options>>;

// Appends to each rule's row its millions of operations a second, on one thread and on two. The rules take
// turns, so that a noisy moment hurts none of them more than the others.
void measure(const Settings& settings, const Keys& keys, std::span<bench::Row> rows) {
  std::vector<Cache> caches;
  for (auto [name, options] : settings) {
    options.max_entries = 100'000;
    options.ttl = 1h;
    caches.emplace_back(std::move(options));
  }
  std::vector<std::vector<bench::Batch>> batches(caches.size());
  for (const std::size_t start : {std::size_t{0}, kDraws / 2}) {
    std::vector<std::vector<double>> speeds(caches.size());
    for (std::size_t rule = 0; rule < caches.size(); ++rule)
      batches[rule].push_back(batch_over(caches[rule], keys, start));
    for (int round = 0; round < 5; ++round) {
      for (std::size_t rule = 0; rule < caches.size(); ++rule) {
        speeds[rule].push_back(bench::measure_throughput(batches[rule], 90ms).millions_a_second);
      }
    }
    for (std::size_t rule = 0; rule < caches.size(); ++rule)
      rows[rule].push_back(bench::figure(bench::median(speeds[rule])));
  }
}

}  // namespace

// An argument runs only the rules whose names contain it.
int main(int argc, char** argv) {
  const std::string_view wanted = argc > 1 ? argv[1] : "";
  Settings settings{{"ttl alone", {}},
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
  std::erase_if(settings,
                [&](const auto& setting) { return setting.first.find(wanted) == std::string::npos; });
  for (const auto& setting : settings) rows.push_back({setting.first});
  measure(settings, resident, std::span(rows).subspan(1));
  measure(settings, too_many, std::span(rows).subspan(1));
  bench::print_table("Millions of operations a second", rows);
}
