#include <fmt/core.h>

#include "calls/features.h"
#include "calls/stopwatch.h"
#include "calls/tables.h"
#include "common/process.h"
#include "common/table.h"

namespace bench {
namespace {

using namespace std::chrono_literals;
using Number = std::uint64_t;

constexpr std::size_t kBulk = 32;  // keys in a call that takes many

// A cache that holds `entries` keys before and after each measurement, and has room for as many more.
class Fixture {
 public:
  explicit Fixture(std::size_t entries)
      : cache(usual_options(2 * entries)),
        entries_(entries),
        stored_(keys_of<Numbers>(uniform_ranks(entries, draws_for(entries)))) {
    fill();
  }

  template <class Call>
  double on_stored_keys(Call&& call) {
    return stored_.nanos_a_call(std::forward<Call>(call));
  }

  template <class Call>
  double on_absent_keys(Call call) {
    return stored_.nanos_a_call([&](Number key) { call(~key); });
  }

  // For a call that removes its key.
  template <class Call>
  double removing(Call call) {
    return in_passes(call, [&](Number key) { cache.put(key, key); });
  }

  // For a call that stores a new key.
  template <class Call>
  double adding(Call call) {
    return in_passes([&](Number key) { call(~key); }, [&](Number key) { cache.erase(~key); });
  }

  double for_each_entry(const std::function<void()>& call) {
    return nanos_each(entries_, call, [&] {
      if (cache.size() < entries_) fill();
    });
  }

  static double alone(const std::function<void()>& call) {
    constexpr std::size_t kCalls = 100;
    return nanos_each(kCalls, [&] {
      for (std::size_t done = 0; done < kCalls; ++done) call();
    });
  }

  [[nodiscard]] std::size_t entries() const { return entries_; }

  NumberCache cache;

 private:
  void fill() {
    for (Number rank = 0; rank < entries_; ++rank) cache.put(scramble(rank), rank);
  }

  // A pass takes distinct keys, far apart in the order they were stored, and is then undone.
  template <class Call, class Undo>
  double in_passes(Call call, Undo undo) {
    constexpr Number kStride = 2'654'435'761;  // a prime above any size
    const std::size_t length = std::min<std::size_t>(entries_ / 2, 20'000) / kBulk * kBulk;
    std::vector<Number> keys(length);
    const auto choose = [&] {
      std::ranges::generate(keys, [&] { return scramble(++steps_ * kStride % entries_); });
    };
    choose();
    return nanos_each(
        length, [&] { std::ranges::for_each(keys, call); },
        [&] {
          std::ranges::for_each(keys, undo);
          choose();
        });
  }

  std::size_t entries_;
  KeyedStopwatch<Number> stored_;
  Number steps_ = 0;
};

void look_at(const NumberCache::Handle& value) {
  if (value) keep(*value);
}

struct Call {
  const char* name;
  double (*time)(Fixture&);
};

std::vector<Call> reads() {
  return {
      {"get, hit",
       [](Fixture& f) { return f.on_stored_keys([&](Number key) { look_at(f.cache.get(key)); }); }},
      {"get, miss",
       [](Fixture& f) { return f.on_absent_keys([&](Number key) { look_at(f.cache.get(key)); }); }},
      {"peek", [](Fixture& f) { return f.on_stored_keys([&](Number key) { look_at(f.cache.peek(key)); }); }},
      {"contains",
       [](Fixture& f) { return f.on_stored_keys([&](Number key) { keep(f.cache.contains(key)); }); }},
      {"remaining_ttl",
       [](Fixture& f) {
         return f.on_stored_keys([&](Number key) { keep(f.cache.remaining_ttl(key).has_value()); });
       }},
      {"get, then share the handle",
       [](Fixture& f) { return f.on_stored_keys([&](Number key) { look_at(f.cache.get(key).share()); }); }},
  };
}

std::vector<Call> writes() {
  static constexpr auto kCount = [](const Number* old) { return old == nullptr ? 1 : *old + 1; };
  return {
      {"put, new key", [](Fixture& f) { return f.adding([&](Number key) { f.cache.put(key, key); }); }},
      {"put, overwrite",
       [](Fixture& f) { return f.on_stored_keys([&](Number key) { f.cache.put(key, key); }); }},
      {"put, with its own TTL",
       [](Fixture& f) {
         return f.on_stored_keys([&](Number key) { f.cache.put(key, key, {.ttl = 30min}); });
       }},
      {"put_if_absent, new key",
       [](Fixture& f) { return f.adding([&](Number key) { f.cache.put_if_absent(key, key); }); }},
      {"put_if_absent, stored key",
       [](Fixture& f) { return f.on_stored_keys([&](Number key) { f.cache.put_if_absent(key, key); }); }},
      {"compute",
       [](Fixture& f) { return f.on_stored_keys([&](Number key) { f.cache.compute(key, kCount); }); }},
      {"set_ttl",
       [](Fixture& f) { return f.on_stored_keys([&](Number key) { f.cache.set_ttl(key, 45min); }); }},
      {"ttl_for",
       [](Fixture& f) {
         return f.on_stored_keys([&](Number key) { keep(f.cache.ttl_for(key, key) > 0s); });
       }},
      {"erase", [](Fixture& f) { return f.removing([&](Number key) { f.cache.erase(key); }); }},
      {"erase, absent key",
       [](Fixture& f) { return f.on_absent_keys([&](Number key) { f.cache.erase(key); }); }},
      {"take", [](Fixture& f) { return f.removing([&](Number key) { look_at(f.cache.take(key)); }); }},
  };
}

constexpr auto kLoadOne = [](Number key) { return key; };
constexpr auto kLoadMany = [](const std::vector<Number>& keys) { return keys; };

// Gathers keys, and makes one call for each `kBulk`.
template <class BulkCall>
auto in_bulk(BulkCall call) {
  return [call, keys = std::vector<Number>()](Number key) mutable {
    keys.push_back(key);
    if (keys.size() < kBulk) return;
    for (const NumberCache::Handle& value : call(keys)) look_at(value);
    keys.clear();
  };
}

std::vector<Call> loads() {
  static constexpr auto kGetOrLoad = [](Fixture& f) {
    return [&](Number key) { look_at(f.cache.get_or_load(key, kLoadOne)); };
  };
  static constexpr auto kGetOrLoadMany = [](Fixture& f) {
    return in_bulk([&](const auto& keys) { return f.cache.get_or_load_many(keys, kLoadMany); });
  };
  static constexpr auto kGetOrLoadAsync = [](Fixture& f) {
    return [&](Number key) {
      f.cache.get_or_load_async(
          key, [](Number missing, const auto& complete) { complete(missing); },
          [](const NumberCache::Handle& value, const std::exception_ptr&) { look_at(value); });
    };
  };
  return {
      {"get_many, a key",
       [](Fixture& f) {
         return f.on_stored_keys(in_bulk([&](const auto& keys) { return f.cache.get_many(keys); }));
       }},
      {"get_or_load, hit", [](Fixture& f) { return f.on_stored_keys(kGetOrLoad(f)); }},
      {"get_or_load_many, a hit", [](Fixture& f) { return f.on_stored_keys(kGetOrLoadMany(f)); }},
      {"get_or_load_async, hit", [](Fixture& f) { return f.on_stored_keys(kGetOrLoadAsync(f)); }},
      {"get, miss, then put",
       [](Fixture& f) {
         return f.adding([&](Number key) {
           if (!f.cache.get(key)) f.cache.put(key, key);
         });
       }},
      {"get_or_load, miss", [](Fixture& f) { return f.adding(kGetOrLoad(f)); }},
      {"get_or_load_many, a miss", [](Fixture& f) { return f.adding(kGetOrLoadMany(f)); }},
      {"get_or_load_async, miss", [](Fixture& f) { return f.adding(kGetOrLoadAsync(f)); }},
  };
}

std::vector<Call> whole_cache_calls() {
  return {
      {"size", [](Fixture& f) { return Fixture::alone([&] { keep(f.cache.size()); }); }},
      {"bytes", [](Fixture& f) { return Fixture::alone([&] { keep(f.cache.bytes()); }); }},
      {"stats", [](Fixture& f) { return Fixture::alone([&] { keep(f.cache.stats().hits); }); }},
      {"cleanup, nothing due", [](Fixture& f) { return Fixture::alone([&] { f.cache.cleanup(); }); }},
      {"construct and destroy",
       [](Fixture& f) { return Fixture::alone([&] { NumberCache{usual_options(f.entries())}; }); }},
      {"construct, put and destroy",
       [](Fixture& f) { return Fixture::alone([&] { NumberCache(usual_options(f.entries())).put(1, 1); }); }},
      {"for_each, an entry",
       [](Fixture& f) {
         return f.for_each_entry([&] { f.cache.for_each([](Number, Number value) { keep(value); }); });
       }},
      {"erase_if of 1%, an entry",
       [](Fixture& f) {
         return f.for_each_entry(
             [&] { f.cache.erase_if([](Number key, Number) { return key % 100 == 0; }); });
       }},
      {"set_max_entries to half, an entry",
       [](Fixture& f) {
         return f.for_each_entry([&] {
           f.cache.set_max_entries(f.entries() / 2);
           f.cache.set_max_entries(2 * f.entries());
         });
       }},
      {"clear, an entry", [](Fixture& f) { return f.for_each_entry([&] { f.cache.clear(); }); }},
  };
}

}  // namespace

void print_each_call(const Arguments& arguments) {
  std::vector<Call> calls;
  for (const std::vector<Call>& group : {reads(), loads(), writes(), whole_cache_calls()}) {
    std::ranges::copy_if(group, std::back_inserter(calls),
                         [&](const Call& call) { return arguments.wants(std::string("call ") + call.name); });
  }
  if (calls.empty()) return;

  std::vector<Row> rows{{"call"}};
  for (const Call& call : calls) rows.push_back({call.name});
  for (const std::size_t entries : arguments.sizes) {
    const std::vector<double> nanos = in_fresh_process([&] {
      Fixture fixture(entries);
      std::vector<double> results(calls.size());
      std::ranges::transform(calls, results.begin(), [&](const Call& call) { return call.time(fixture); });
      return results;
    });
    rows.front().push_back(fmt::format("{} entries", entries));
    for (std::size_t index = 0; index < nanos.size(); ++index)
      rows[index + 1].push_back(figure(nanos[index]));
  }
  print_table("Nanoseconds a call, on uniform 8-byte keys.", rows);
}

}  // namespace bench
