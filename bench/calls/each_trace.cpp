#include <fmt/core.h>

#include <set>
#include <string_view>
#include <unordered_set>

#include "calls/features.h"
#include "calls/stopwatch.h"
#include "calls/tables.h"
#include "common/process.h"
#include "common/table.h"
#include "common/textbook_cache.h"
#include "trace/reader.h"

namespace bench {
namespace {

using Keys = std::vector<std::uint64_t>;

Keys read_keys(const std::filesystem::path& path) {
  Keys keys;
  mayfly::trace::Reader reader(path.string());
  while (const mayfly::trace::Request* request = reader.next()) {
    keys.push_back(std::hash<std::string_view>{}(request->key));
  }
  return keys;
}

// `is_hit` makes one request.
template <class Request>
std::vector<double> replay(const Keys& keys, Request is_hit) {
  std::ptrdiff_t hits = 0;
  const double seconds = seconds_to_run([&] { hits = std::ranges::count_if(keys, is_hit); });
  const auto requests = static_cast<double>(keys.size());
  return {1e9 * seconds / requests, 100 * static_cast<double>(hits) / requests};
}

std::vector<double> replay_with(const NumberCache::Options& options, const Keys& keys) {
  NumberCache cache(options);
  return replay(keys, [&](std::uint64_t key) {
    if (cache.get(key)) return true;
    cache.put(key, key);
    return false;
  });
}

std::vector<double> replay_with_textbook(std::size_t capacity, const Keys& keys) {
  TextbookCache<Numbers> cache(capacity);
  return replay(keys, [&](std::uint64_t key) {
    if (cache.read(key)) return true;
    cache.put(key, key, std::chrono::hours(1));
    return false;
  });
}

}  // namespace

void print_each_trace(const Arguments& arguments, const std::filesystem::path& folder) {
  const std::set<std::string_view> shown{"usual", "exact LRU", "idle_ttl", "ttl::Learned"};
  std::vector<Feature> columns = features();
  std::erase_if(columns, [&](const Feature& feature) { return !shown.contains(feature.name); });

  std::vector<Row> rows{{"trace"}};
  for (const Feature& feature : columns) rows.front().emplace_back(feature.name);
  rows.front().emplace_back("textbook");
  for (const std::filesystem::path& path :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    const std::string name = path.stem().stem().string();
    if (!path.string().ends_with(".keys.zst") || !arguments.wants("trace " + name)) continue;
    const Keys keys = read_keys(path);
    const std::size_t capacity = std::unordered_set(keys.begin(), keys.end()).size() / 10 + 1;
    Row& row = rows.emplace_back(Row{name});
    const auto add = [&](const std::function<std::vector<double>()>& measure) {
      const std::vector<double> numbers = in_fresh_process(measure);
      row.push_back(fmt::format("{} ({:.1f}%)", figure(numbers.at(0)), numbers.at(1)));
    };
    for (const Feature& feature : columns) add([&] { return replay_with(feature.options(capacity), keys); });
    add([&] { return replay_with_textbook(capacity, keys); });
  }
  if (rows.size() > 1) {
    print_table("Nanoseconds a request (hit ratio) from an empty cache with room for a tenth of the keys.",
                rows);
  }
}

}  // namespace bench
