#include "simulate/event_stream.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <future>

namespace mayfly::cli {
namespace {

constexpr std::size_t kBatchEvents = 64 * 1024;
constexpr std::size_t kNameBytes = 120;
constexpr std::size_t kRecentKeys = 256 * 1024;
constexpr std::uint64_t kUnknownSize = 0;
constexpr double kNominalRate = 1000;  // orders the events of a log without times

std::vector<trace::Source> sources_of(const std::vector<std::string>& paths) {
  std::vector<trace::Source> sources;
  sources.reserve(paths.size());
  for (const std::string& path : paths) sources.push_back({.path = path});
  return sources;
}

}  // namespace

void require_sizes(const LogTraits& traits, std::string_view flag) {
  if (traits.has_sizes) return;
  throw std::invalid_argument(
      fmt::format("{} needs sizes, and the log has none; {}give one, as in --value-size 1KiB", flag,
                  traits.has_unused_columns ? "name their column with --size-column, or " : ""));
}

std::string_view how_to_give_times(const LogTraits& traits) {
  return traits.has_unused_columns
             ? "name their column with --time-column, or give a pace, as in --rate 100 (requests a second)"
             : "give a pace, as in --rate 100 (requests a second)";
}

std::string_view Batch::name(std::size_t index) const {
  if (name_ends.empty()) return {};
  const std::size_t begin = index == 0 ? 0 : name_ends[index - 1];
  return std::string_view(names).substr(begin, name_ends[index] - begin);
}

EventStream::EventStream(StreamOptions options)
    : options_(std::move(options)),
      reader_(sources_of(options_.paths), options_.read),
      next_(reader_.next()) {
  const trace::Summary& summary = reader_.summary();
  if (next_ == nullptr) {
    const trace::FileSummary& file = summary.files.front();
    throw trace::Error(fmt::format("{}: no requests were found, reading it as {}{}{}", file.name,
                                   name_of(file.format), summary.first_skips.empty() ? "" : "; ",
                                   summary.first_skips.empty() ? "" : summary.first_skips.front()));
  }
  if (summary.has_times && options_.rate) {
    throw trace::Misuse("--rate is for a log without times, and this one has them");
  }
  facts_.traits = {.has_times = summary.has_times || options_.rate,
                   .has_sizes = summary.has_sizes || options_.value_size,
                   .start = next_->time,
                   .has_unused_columns = !summary.files.front().unused_columns.empty()};
}

LogFacts EventStream::drain(const std::function<void(const Batch&)>& consume) {
  Batch ready;
  Batch filling;
  fill(ready);
  while (next_ != nullptr) {
    std::future<void> reading = std::async(std::launch::async, [&] { fill(filling); });
    consume(ready);
    reading.get();
    std::swap(ready, filling);
  }
  consume(ready);
  facts_.summary = reader_.summary();
  facts_.traits.has_sizes = facts_.sized_requests > 0;
  return facts_;
}

void EventStream::fill(Batch& batch) {
  batch.events.clear();
  batch.names.clear();
  batch.name_ends.clear();
  for (; next_ != nullptr && batch.events.size() < kBatchEvents; next_ = reader_.next()) {
    if (next_->op == trace::Op::expire && options_.ignore_ttls) continue;
    convert(*next_, batch.events.emplace_back());
    if (options_.keep_names) {
      batch.names += next_->key.substr(0, kNameBytes);
      if (next_->key.size() > kNameBytes) batch.names += "...";
      batch.name_ends.push_back(batch.names.size());
    }
  }
  fill_gaps(batch.events);
  batch.progress = reader_.progress();
}

void EventStream::convert(const trace::Request& request, Event& event) {
  event.key = std::max<std::uint64_t>(1, XXH3_64bits(request.key.data(), request.key.size()));
  event.time = request.time - facts_.traits.start;
  event.op = request.op;
  event.keeps_ttl = request.keeps_ttl;
  if (request.op == trace::Op::clear) event.key = Event::kEveryKey;
  if (options_.writes && (request.op == trace::Op::set || request.op == trace::Op::change)) {
    event.op = *options_.writes;
  }
  if (!reader_.summary().has_times) {
    constexpr double kLongest = 9e18;
    const double nanos = static_cast<double>(facts_.requests()) * 1e9 / options_.rate.value_or(kNominalRate);
    event.time = Nanoseconds(static_cast<std::int64_t>(std::min(nanos, kLongest)));
  }
  if (const auto size = options_.value_size ? options_.value_size : request.size) {
    event.size = std::max<std::uint64_t>(*size, 1) & Event::kSizeMask;
  } else if (facts_.traits.has_sizes) {
    event.size = kUnknownSize;
  }
  if (facts_.traits.has_times && !options_.ignore_ttls) event.ttl = request.ttl;
  count(event, request);
}

// A pass of its own, so that the lookups overlap instead of stalling the parser one by one.
void EventStream::fill_gaps(std::span<Event> events) {
  if (!facts_.traits.has_sizes && facts_.requests_with_ttl == 0) return;
  recent_.resize(kRecentKeys);
  const auto mean_size =
      static_cast<std::uint64_t>(size_total_ / std::max(1.0, static_cast<double>(facts_.sized_requests)));
  for (Event& event : events) {
    if (event.op == trace::Op::erase || event.op == trace::Op::clear) continue;
    Recent& recent = recent_[event.key % kRecentKeys];
    if (event.size == kUnknownSize && recent.key == event.key) event.size = recent.size & Event::kSizeMask;
    const bool inherits_ttl = event.ttl.count() == 0 && (event.op == trace::Op::get || event.keeps_ttl);
    const Nanoseconds ttl = inherits_ttl && recent.key == event.key ? recent.ttl : event.ttl;
    if (event.op == trace::Op::get) event.ttl = ttl;
    recent = {.key = event.key, .size = event.size, .ttl = ttl};
    if (event.size == kUnknownSize && event.op != trace::Op::expire) {
      ++facts_.guessed_sizes;
      event.size = std::max<std::uint64_t>(mean_size, 1) & Event::kSizeMask;
    }
  }
}

void EventStream::count(const Event& event, const trace::Request& request) {
  facts_.key_bytes += request.key.size();
  facts_.span = event.time;
  facts_.requests_with_ttl += event.ttl.count() > 0 ? 1U : 0U;
  if (facts_.traits.has_sizes && event.size != kUnknownSize) {
    ++facts_.sized_requests;
    size_total_ += static_cast<double>(event.size);
  }
  switch (event.op) {
    case trace::Op::get:
      ++facts_.reads;
      break;
    case trace::Op::set:
      ++facts_.writes;
      break;
    case trace::Op::change:
      ++facts_.changes;
      break;
    case trace::Op::erase:
      ++facts_.erases;
      break;
    case trace::Op::expire:
      ++facts_.ttl_changes;
      break;
    case trace::Op::clear:
      ++facts_.flushes;
      break;
  }
}

}  // namespace mayfly::cli
