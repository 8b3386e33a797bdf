#pragma once

// The loops that every contestant runs. A contestant is a class template over Numbers or Text, with:
//
//   explicit Contestant(const Job&);
//   bool read(View key);       looks at the value on a hit
//   void put(View key);
//   void overwrite(View key);  only if `put` may keep an old value
//   std::size_t size();

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <span>
#include <vector>

#include "common/keys.h"
#include "common/measure.h"
#include "speed/job.h"

namespace bench {

inline constexpr std::size_t kBatchSize = 512;

// A loop of precomputed keys, handed out in order. No thread repeats what another has just asked for, which
// would raise the hit ratio.
template <class Flat>
class Stream {
 public:
  explicit Stream(std::vector<Flat> keys) : keys_(std::move(keys)) {}

  std::span<const Flat> next_stretch() {
    return {&keys_[stretches_taken_++ % (keys_.size() / kStretch) * kStretch], kStretch};
  }

 private:
  static constexpr std::size_t kStretch = 32 * kBatchSize;

  std::vector<Flat> keys_;
  alignas(64) std::atomic<std::size_t> stretches_taken_{0};
};

template <Mix kMix, class Cache, class Flat>
Tally run_batch(Cache& cache, std::span<const Flat, kBatchSize> keys) {
  Tally tally{.operations = kBatchSize};
  for (std::size_t index = 0; index < kBatchSize; ++index) {
    const Flat& key = keys[index];
    if (kMix == Mix::overwrite && index % 4 == 3) {
      if constexpr (requires { cache.overwrite(key); }) {
        cache.overwrite(key);
      } else {
        cache.put(key);
      }
      continue;
    }
    ++tally.reads;
    if (cache.read(key)) {
      ++tally.hits;
    } else if (kMix == Mix::aside) {
      cache.put(key);
    }
  }
  return tally;
}

template <Mix kMix, class Cache, class Flat>
Batch stream_batch(Cache& cache, Stream<Flat>& stream) {
  return [&cache, &stream, keys = std::span<const Flat>()]() mutable {
    if (keys.empty()) keys = stream.next_stretch();
    const auto batch = keys.template first<kBatchSize>();
    keys = keys.subspan(kBatchSize);
    return run_batch<kMix>(cache, batch);
  };
}

template <class Kind, class Cache>
Batch churn_batch(Cache& cache, std::uint64_t first_rank) {
  return [&cache, next = first_rank]() mutable {
    for (std::uint64_t rank = next; rank < next + kBatchSize; ++rank) cache.put(Kind::key(rank));
    next += kBatchSize;
    return Tally{.operations = kBatchSize};
  };
}

template <class Kind, class Cache>
void put_ranks_below(Cache& cache, std::size_t end) {
  for (std::uint64_t rank = 0; rank < end; ++rank) cache.put(Kind::key(rank));
}

// Brings the cache to its steady state, with the same calls for every contestant.
template <class Kind, class Cache>
void prepare(Cache& cache, const Workload& workload, Stream<typename Kind::Flat>& stream) {
  if (workload.mix == Mix::aside) {
    const std::size_t requests = 10 * workload.capacity;
    const Batch batch = stream_batch<Mix::aside>(cache, stream);
    for (std::size_t done = 0; done < requests / kBatchSize; ++done) batch();
  } else {
    put_ranks_below<Kind>(cache, workload.mix == Mix::churn ? 2 * workload.capacity : workload.keys);
  }
}

template <class Kind, class Cache>
void measure_speed(Cache& cache, const Job& job) {
  constexpr std::uint64_t kRanksPerThread = std::uint64_t{1} << 40;
  const Workload& workload = job.workload;
  // Long enough that no cache can gain from the stream's repeating.
  const std::size_t draws = workload.keys >= 1'000'000 ? 1 << 22 : 1 << 20;
  Stream stream(keys_of<Kind>(zipf_ranks(workload.keys, workload.mix == Mix::churn ? 0 : draws)));
  prepare<Kind>(cache, workload, stream);

  std::uint64_t unused_ranks = 0;
  const auto new_batch = [&] {
    if (workload.mix == Mix::hits) return stream_batch<Mix::hits>(cache, stream);
    if (workload.mix == Mix::overwrite) return stream_batch<Mix::overwrite>(cache, stream);
    if (workload.mix == Mix::aside) return stream_batch<Mix::aside>(cache, stream);
    return churn_batch<Kind>(cache, unused_ranks += kRanksPerThread);
  };
  for (const unsigned threads : job.thread_counts) {
    std::vector<Batch> batches(threads);
    std::ranges::generate(batches, new_batch);
    report(measure_throughput(batches, job.window));
  }
}

// Taking millions of entries apart would last longer than the measurement did.
[[noreturn]] inline void exit_at_once() {
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);
}

template <template <class> class Contestant>
[[noreturn]] void run_contestant(int argc, char** argv) {
  const Job job = parse_job(argc, argv);
  become_multithreaded();
  if (job.workload.text) {
    Contestant<Text> cache(job);
    measure_speed<Text>(cache, job);
    exit_at_once();
  }

  const std::size_t at_start = resident_bytes();
  Contestant<Numbers> cache(job);
  if (job.task == Job::Task::speed) {
    measure_speed<Numbers>(cache, job);
  } else if (job.task == Job::Task::memory) {
    put_ranks_below<Numbers>(cache, 2 * job.workload.capacity);
    report_bytes_each(resident_bytes() - at_start, cache.size());
  } else {
    // The first cache has paid for what all of them share. The mean of many is finer than a page.
    constexpr std::size_t kCaches = 64;
    const std::size_t with_one = resident_bytes();
    std::deque<Contestant<Numbers>> more;
    while (more.size() < kCaches) more.emplace_back(job);
    report_bytes_each(resident_bytes() - with_one, kCaches);
  }
  exit_at_once();
}

}  // namespace bench
