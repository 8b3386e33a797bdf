// The cost of removing the 1% of entries that are due, with TTLs uniform over 10 to 310 s.

#include <fmt/core.h>
#include <mayfly/cache.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>

#include "cleanup/baselines.h"
#include "common/arguments.h"
#include "common/keys.h"
#include "common/measure.h"
#include "common/process.h"
#include "common/table.h"

namespace bench {
namespace {

constexpr Time kShortestTtl = std::chrono::seconds(10);
constexpr Time kLongestTtl = std::chrono::seconds(310);
constexpr Time kOnePercent = (kLongestTtl - kShortestTtl) / 100;
constexpr int kRounds = 5;

// Work that a design puts off shows only over several cleanups in a row.
constexpr int kSteps = 10;

class Mayfly {
 public:
  void put(std::uint64_t key, Time deadline) { cache_.put(key, key, {.ttl = deadline}); }
  void cleanup(Time now) {
    clock_->advance(now - clock_->now());
    cache_.cleanup();
  }
  [[nodiscard]] std::size_t size() const { return cache_.size(); }

 private:
  std::shared_ptr<mayfly::ManualClock> clock_ = std::make_shared<mayfly::ManualClock>();
  mayfly::Cache<std::uint64_t, std::uint64_t> cache_{
      {.max_entries = mayfly::unbounded, .clock = clock_, .background_cleanup = false}};
};

// Microseconds for each step.
template <class Store>
std::vector<double> time_steps(std::size_t entries) {
  std::mt19937_64 random(1);
  std::uniform_int_distribution<Time::rep> ttls(kShortestTtl.count(), kLongestTtl.count());
  std::vector<Time> deadlines(entries);
  std::ranges::generate(deadlines, [&] { return Time(ttls(random)); });
  Store store;
  for (std::size_t rank = 0; rank < entries; ++rank) store.put(scramble(rank), deadlines[rank]);

  std::vector<double> steps;
  steps.reserve(kSteps);
  Time now = kShortestTtl;
  while (steps.size() < kSteps) {
    now += kOnePercent;
    steps.push_back(1e6 * seconds_to_run([&] { store.cleanup(now); }));
  }
  std::erase_if(deadlines, [&](Time deadline) { return deadline <= now; });
  if (store.size() != deadlines.size()) throw std::logic_error("cleanup did not remove exactly what was due");
  return steps;
}

struct Design {
  const char* name;
  std::vector<double> (*time_steps)(std::size_t);
};

constexpr std::array kDesigns{
    Design{"mayfly", time_steps<Mayfly>}, Design{"linear scan", time_steps<LinearScan>},
    Design{"indexed heap", time_steps<IndexedHeap>}, Design{"lazy heap", time_steps<LazyHeap>}};

using Samples = std::array<std::vector<double>, kDesigns.size()>;

Row describe(std::size_t entries, const std::string& which, const Samples& samples) {
  Row row{std::to_string(entries), which};
  std::array<double, kDesigns.size()> medians{};
  std::ranges::transform(samples, medians.begin(), median);
  std::ranges::transform(medians, std::back_inserter(row), figure);
  const auto [ours, scan, indexed, lazy] = medians;
  row.push_back(times(scan / ours));
  row.push_back(times(std::min(indexed, lazy) / ours));
  return row;
}

void add_rows(std::vector<Row>& rows, std::size_t entries) {
  Samples firsts;
  Samples means;
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t design = 0; design < kDesigns.size(); ++design) {
      const std::vector<double> steps = in_fresh_process([&] {
        kDesigns[design].time_steps(100);  // brings the code into memory
        return kDesigns[design].time_steps(entries);
      });
      firsts[design].push_back(steps.front());
      means[design].push_back(std::reduce(steps.begin(), steps.end()) / kSteps);
    }
  }
  rows.push_back(describe(entries, "first", firsts));
  rows.push_back(describe(entries, fmt::format("mean of {}", kSteps), means));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const Arguments arguments = parse_arguments(argc, argv, {1'000, 10'000, 1'000'000}, {1'000, 10'000});
  std::vector<Row> rows{{"entries", "cleanup"}};
  for (const Design& design : kDesigns) rows.front().emplace_back(design.name);
  rows.front().insert(rows.front().end(), {"against the scan", "against the better heap"});
  for (const std::size_t entries : arguments.sizes) add_rows(rows, entries);
  print_table(fmt::format("Microseconds to remove the next 1% of the entries. Median of {} rounds.", kRounds),
              rows);
}
