#include "simulate/workload.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <random>
#include <stdexcept>

namespace mayfly::cli {
namespace {

constexpr std::uint64_t kStartSeconds = 1'704'067'200;  // 1 January 2024
constexpr double kReadsPerSession = 12;
constexpr double kMeanSessionSeconds = 60;

// In [0, 1). The standard's distributions differ from one library to the next.
double to_unit(std::uint64_t bits) { return std::ldexp(static_cast<double>(bits >> 11), -53); }

struct Pick {
  std::string_view kind;
  std::uint64_t id;
  bool is_write = false;

  // From 128 bytes to 8 KiB, always the same for a key.
  [[nodiscard]] std::uint64_t size() const {
    return static_cast<std::uint64_t>(
        std::exp2(7 + 6 * to_unit(XXH3_64bits_withSeed(&id, sizeof id, kind.size()))));
  }
};

class Picker {
 public:
  explicit Picker(const Workload& workload) : workload_(workload), random_(workload.seed) {}

  Pick next(std::uint64_t index) {
    const double kind = unit();
    if (kind < workload_.one_offs) return {"search", index};
    if (kind < workload_.one_offs + workload_.sessions) return {"session", session(index)};
    return {"item", item(), workload_.writes > 0 && unit() < workload_.writes};
  }

 private:
  double unit() { return to_unit(random_()); }

  // Sessions start at a steady pace, and each fades away exponentially.
  std::uint64_t session(std::uint64_t index) {
    const double requests_ago = -std::log1p(-unit()) * kMeanSessionSeconds * workload_.rate;
    constexpr double kLead = 40 * kMeanSessionSeconds;  // keeps the first sessions' numbers above zero
    const double started = static_cast<double>(index) + kLead * workload_.rate - requests_ago;
    return static_cast<std::uint64_t>(started * workload_.sessions / kReadsPerSession);
  }

  // Inverts the continuous form of Zipf's law.
  std::uint64_t item() {
    const double end = static_cast<double>(workload_.items) + 1;
    const double power = 1 - workload_.skew;
    const double rank = std::abs(power) < 1e-6 ? std::pow(end, unit())
                                               : std::pow(1 + unit() * (std::pow(end, power) - 1), 1 / power);
    return std::min(static_cast<std::uint64_t>(rank), workload_.items);
  }

  const Workload& workload_;
  std::mt19937_64 random_;
};

}  // namespace

void write_workload(const Workload& workload, std::ostream& out) {
  constexpr std::size_t kFlushBytes = 64 * 1024;
  if (workload.items == 0) throw std::invalid_argument("--items must be at least 1");
  if (workload.sessions + workload.one_offs > 1)
    throw std::invalid_argument("--sessions and --one-offs add up to over 100%");
  Picker picker(workload);
  fmt::memory_buffer text;
  if (!workload.keys_only) out << "time,key,size,op\n";
  for (std::uint64_t index = 0; index < workload.requests && out; ++index) {
    const Pick pick = picker.next(index);
    if (workload.keys_only) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{}:{}\n"), pick.kind, pick.id);
    } else {
      const auto millis = static_cast<std::uint64_t>(static_cast<double>(index) * 1000 / workload.rate);
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{}.{:03},{}:{},{},{}\n"),
                     kStartSeconds + millis / 1000, millis % 1000, pick.kind, pick.id, pick.size(),
                     pick.is_write ? "write" : "get");
    }
    if (text.size() >= kFlushBytes || index + 1 == workload.requests) {
      out.write(text.data(), static_cast<std::streamsize>(text.size()));
      text.clear();
    }
  }
}

}  // namespace mayfly::cli
