// The slowest calls while the table grows, and while many entries expire at the same instant.

#include <fmt/core.h>
#include <mayfly/cache.h>

#include <array>
#include <stdexcept>

#include "common/arguments.h"
#include "common/keys.h"
#include "common/process.h"
#include "common/table.h"
#include "common/textbook_cache.h"
#include "latency/latencies.h"

namespace bench {
namespace {

using namespace std::chrono_literals;

constexpr std::array kQuantiles{0.5, 0.99, 0.999, 0.9999, 1.0};
constexpr std::size_t kGrownPerExpiring = 10;
constexpr Clock::duration kLongTtl = 1h;

template <mayfly::Eviction kEviction>
class Mayfly {
 public:
  explicit Mayfly(std::size_t capacity) : cache_({.max_entries = capacity, .eviction = kEviction}) {}

  void read(std::uint64_t key) {
    if (const auto value = cache_.get(key)) keep(*value);
  }
  void put(std::uint64_t key, std::uint64_t value, Clock::duration ttl) {
    cache_.put(key, value, {.ttl = ttl});
  }
  std::size_t size() { return cache_.size(); }

 private:
  mayfly::Cache<std::uint64_t, std::uint64_t> cache_;
};

// Times a put of `written` and a get of `read`.
struct PutsAndGets {
  template <class Cache>
  void time(Cache& cache, std::uint64_t written, std::uint64_t read) {
    puts.time([&] { cache.put(written, written, kLongTtl); });
    gets.time([&] { cache.read(read); });
  }

  [[nodiscard]] std::vector<double> summary(Clock::duration lasted) const {
    std::vector<double> numbers{std::chrono::duration<double>(lasted).count()};
    for (const Latencies* calls : {&puts, &gets}) {
      for (const double share : kQuantiles) numbers.push_back(calls->quantile(share));
    }
    return numbers;
  }

  Latencies puts;
  Latencies gets;
};

std::uint64_t any_key_below(std::uint64_t ranks, std::uint64_t draw) {
  return scramble(scramble(draw) % ranks);
}

template <class Cache>
std::vector<double> grow(std::size_t entries) {
  Cache cache(entries);
  PutsAndGets calls;
  const Clock::time_point start = Clock::now();
  for (std::uint64_t rank = 0; rank < entries; ++rank)
    calls.time(cache, scramble(rank), any_key_below(rank + 1, rank));
  return calls.summary(Clock::now() - start);
}

// The calls go to other, lasting keys, from the deadline until the last expired entry is gone.
template <class Cache>
std::vector<double> expire(std::size_t entries) {
  const std::size_t lasting = entries / 10;
  Cache cache(entries + lasting);
  for (std::uint64_t rank = 0; rank < lasting; ++rank) cache.put(scramble(rank), rank, kLongTtl);
  const Clock::time_point deadline = Clock::now() + 200ms + 2us * entries;  // time enough to store them
  for (std::uint64_t rank = lasting; rank < lasting + entries; ++rank) {
    cache.put(scramble(rank), rank, deadline - Clock::now());
  }
  std::this_thread::sleep_until(deadline - 50ms);  // a TTL may end 1% early

  PutsAndGets calls;
  std::uint64_t draw = 0;
  do {
    if (Clock::now() > deadline + 1min) throw std::runtime_error("the expired entries are never freed");
    for (const std::uint64_t end = draw + 100'000; draw < end; draw += 2) {
      calls.time(cache, any_key_below(lasting, draw), any_key_below(lasting, draw + 1));
    }
  } while (cache.size() > lasting);
  return calls.summary(Clock::now() - deadline);
}

// What the clock and the machine's own pauses add to every figure.
struct NoCache {
  explicit NoCache(std::size_t /*capacity*/) {}
  static void read(std::uint64_t key) { keep(key); }
  static void put(std::uint64_t key, std::uint64_t /*value*/, Clock::duration /*ttl*/) { keep(key); }
};

struct Subject {
  const char* name;
  std::vector<double> (*run)(std::size_t);
};

void report(const std::string& caption, std::size_t entries, const std::vector<Subject>& subjects,
            const Arguments& arguments) {
  std::vector<Row> rows{{"cache", "call", "p50", "p99", "p99.9", "p99.99", "longest", "over in, s"}};
  for (const Subject& subject : subjects) {
    if (!arguments.wants(subject.name)) continue;
    const std::vector<double> numbers = in_fresh_process([&] { return subject.run(entries); });
    std::size_t next = 1;
    for (const char* call : {"put", "get"}) {
      Row& row = rows.emplace_back(Row{subject.name, call});
      for (std::size_t taken = 0; taken < kQuantiles.size(); ++taken)
        row.push_back(figure(numbers.at(next++) / 1000));
      row.push_back(figure(numbers.front()));
    }
  }
  print_table(caption, rows);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  using Adaptive = Mayfly<mayfly::Eviction::adaptive>;
  using Lru = Mayfly<mayfly::Eviction::lru>;
  using Textbook = TextbookCache<Numbers>;

  const Arguments arguments = parse_arguments(argc, argv, {10'000'000}, {200'000});
  for (const std::size_t grown : arguments.sizes) {
    report(fmt::format("Microseconds a call while an empty cache grows to {} entries.", grown), grown,
           {{"mayfly", grow<Adaptive>},
            {"exact LRU", grow<Lru>},
            {"textbook", grow<Textbook>},
            {"no cache", grow<NoCache>}},
           arguments);
    const std::size_t expiring = grown / kGrownPerExpiring;
    report(fmt::format("Microseconds a call while {} entries expire at once and are freed.", expiring),
           expiring,
           {{"mayfly", expire<Adaptive>}, {"exact LRU", expire<Lru>}, {"textbook", expire<Textbook>}},
           arguments);
  }
}
