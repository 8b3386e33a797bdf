// Searches along one knob of a setting, such as its size or lifetime, in numbers that a person would type.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "advice/lab.h"

namespace mayfly::cli {

enum class Scale { count, bytes, nanoseconds };

// To two significant digits of a fitting unit, such as MiB or minutes.
std::uint64_t round_up(double value, Scale scale);
std::uint64_t round_down(double value, Scale scale);

// Up to `count` round values, evenly spaced in their logarithm. The last is `high` itself.
std::vector<std::uint64_t> spread(double low, std::uint64_t high, int count, Scale scale);

// Turning the knob up is taken to bring more hits at more cost.
struct Sweep {
  std::string_view name;
  Scale scale;
  double floor;  // nothing lower is tried
  std::function<Setting(std::uint64_t)> setting_at;
  std::map<std::uint64_t, Trial> trials{};
};

void try_values(Lab& lab, std::span<Sweep> sweeps, std::span<const std::uint64_t> values);

struct Criteria {
  std::function<bool(const Trial&)> passes;
  std::function<double(const Trial&)> cost;
};

// Bisects each sweep that might still win, between the trials that it has. Empty if none of those passes.
std::optional<Trial> find_cheapest(Lab& lab, std::span<Sweep> sweeps, const Criteria& criteria);

}  // namespace mayfly::cli
