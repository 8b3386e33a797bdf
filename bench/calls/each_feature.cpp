#include <fmt/core.h>

#include <optional>
#include <string>

#include "calls/features.h"
#include "calls/stopwatch.h"
#include "calls/tables.h"
#include "common/process.h"
#include "common/table.h"

namespace bench {
namespace {

struct Pages : Text {
  static Value value(View key) {
    Value page(4096, key.back());
    return page;
  }
};

// About a gigabyte.
constexpr std::size_t kMostPages = 200'000;

// Room to spare, so that a soft limit trims nothing while reads are timed.
std::size_t capacity_for(std::size_t entries) { return entries + entries / 4; }

template <class Kind, class Cache>
std::vector<double> time_basic_calls(const typename Cache::Options& options, std::size_t entries) {
  KeyedStopwatch uniform(keys_of<Kind>(uniform_ranks(entries, draws_for(entries))));
  KeyedStopwatch zipf(keys_of<Kind>(zipf_ranks(entries, draws_for(entries))));
  std::optional<Cache> cache;
  std::uint64_t next_rank = 0;
  const auto put = [&](typename Kind::View key) { cache->put(key, Kind::value(key)); };
  const auto get = [&](typename Kind::View key) {
    if (const auto value = cache->get(key)) keep(Kind::look_at(*value));
  };
  const auto put_new = [&](std::size_t count) {
    for (const std::uint64_t end = next_rank + count; next_rank < end; ++next_rank) put(Kind::key(next_rank));
  };

  std::vector<double> fills;
  for (std::size_t stored = 0; stored < 50'000; stored += entries) {
    cache.emplace(options);
    next_rank = 0;
    fills.push_back(1e9 * seconds_to_run([&] { put_new(entries); }) / static_cast<double>(entries));
  }
  std::vector<double> numbers{median(fills), uniform.nanos_a_call(get), zipf.nanos_a_call(get),
                              zipf.nanos_a_call(put)};
  put_new(capacity_for(entries) - entries + 10'000);
  numbers.push_back(nanos_each(10'000, [&] { put_new(10'000); }));
  numbers.push_back(100 * cache->stats().hit_rate());
  return numbers;
}

}  // namespace

void print_each_feature(const Arguments& arguments) {
  using TextCache = mayfly::Cache<std::string, std::string>;
  for (const std::size_t entries : arguments.sizes) {
    std::vector<Row> rows{{"feature", "put, growing", "get, uniform", "get, Zipf", "overwrite, Zipf",
                           "put, evicting", "hits, %"}};
    const auto add = [&](const std::string& name, const std::function<std::vector<double>()>& measure) {
      if (!arguments.wants("feature " + name)) return;
      std::ranges::transform(in_fresh_process(measure), std::back_inserter(rows.emplace_back(Row{name})),
                             figure);
    };
    for (const Feature& feature : features()) {
      add(feature.name, [&] {
        return time_basic_calls<Numbers, NumberCache>(feature.options(capacity_for(entries)), entries);
      });
    }
    add("text", [&] {
      return time_basic_calls<Text, TextCache>(usual_options<TextCache>(capacity_for(entries)), entries);
    });
    const std::size_t pages = std::min(entries, kMostPages);
    add(fmt::format("4 KB values, {} entries", pages), [&] {
      return time_basic_calls<Pages, TextCache>(usual_options<TextCache>(capacity_for(pages)), pages);
    });
    if (rows.size() > 1)
      print_table(fmt::format("Nanoseconds a call with each feature, at {} entries.", entries), rows);
  }
}

}  // namespace bench
