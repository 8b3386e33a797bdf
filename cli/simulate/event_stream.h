#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "simulate/event.h"
#include "trace/reader.h"

namespace mayfly::cli {

// What a write can be taken for.
inline constexpr std::array<std::pair<std::string_view, trace::Op>, 3> kWriteModes = {
    {{"store", trace::Op::set}, {"invalidate", trace::Op::erase}, {"bypass", trace::Op::change}}};

struct StreamOptions {
  std::vector<std::string> paths;
  trace::ReadOptions read{};
  std::optional<trace::Op> writes{};          // what every write becomes
  std::optional<double> rate{};               // requests a second, for a log without times
  std::optional<std::uint64_t> value_size{};  // in place of the log's sizes
  bool ignore_ttls = false;
  bool keep_names = false;
};

// Totals over the whole log.
struct LogFacts {
  LogTraits traits{};
  trace::Summary summary{};
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;   // stored in the cache
  std::uint64_t changes = 0;  // made behind its back
  std::uint64_t erases = 0;
  std::uint64_t ttl_changes = 0;
  std::uint64_t flushes = 0;
  std::uint64_t key_bytes = 0;
  std::uint64_t sized_requests = 0;
  std::uint64_t guessed_sizes = 0;
  std::uint64_t requests_with_ttl = 0;
  Nanoseconds span{0};

  [[nodiscard]] std::uint64_t requests() const { return reads + writes + changes + erases; }
};

// What one thread writes for every request must not share a cache line with what the other uses.
inline constexpr std::size_t kApart = 128;

struct alignas(kApart) Batch {
  // The start of an event's key, under `keep_names`.
  [[nodiscard]] std::string_view name(std::size_t index) const;

  std::vector<Event> events;
  std::string names;
  std::vector<std::size_t> name_ends;
  std::optional<double> progress;
};

// Throws std::invalid_argument, naming `flag` as the one that needs them.
void require_sizes(const LogTraits& traits, std::string_view flag);
// What to pass for a log without times.
std::string_view how_to_give_times(const LogTraits& traits);

// Turns a log into batches of events. It reads on a thread of its own, one batch ahead of its consumer.
class alignas(kApart) EventStream {
 public:
  // Throws trace::Error, also if the log has no requests.
  explicit EventStream(StreamOptions options);

  [[nodiscard]] const LogTraits& traits() const { return facts_.traits; }

  // Calls `consume` on this thread with each batch in turn.
  LogFacts drain(const std::function<void(const Batch&)>& consume);

 private:
  // Logs often give a size or TTL only when a key is written. A read that misses takes the key's latest.
  struct Recent {
    std::uint64_t key = 0;
    std::uint64_t size = 0;
    Nanoseconds ttl{0};
  };

  void fill(Batch& batch);
  void convert(const trace::Request& request, Event& event);
  void fill_gaps(std::span<Event> events);
  void count(const Event& event, const trace::Request& request);

  StreamOptions options_;
  trace::Reader reader_;
  const trace::Request* next_;
  LogFacts facts_;
  std::vector<Recent> recent_;
  double size_total_ = 0;
};

}  // namespace mayfly::cli
