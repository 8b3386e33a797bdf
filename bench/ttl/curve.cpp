#include "curve.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <utility>

namespace bench {

Curve::Curve(std::function<Point(double)> measure, double first_knob)
    : measure_(std::move(measure)), lowest_knob_(first_knob), points_{measure_(first_knob)} {}

double Curve::cost_at(double faults) {
  constexpr std::size_t kMostPoints = 24;
  const auto is_as_good = [faults](Point point) { return point.faults <= faults; };
  while (is_as_good(points_.front()) || std::ranges::none_of(points_, is_as_good)) {
    if (points_.size() == kMostPoints) throw std::runtime_error("no setting gives that many faults");
    if (is_as_good(points_.front())) {
      points_.insert(points_.begin(), measure_(lowest_knob_ /= 2));
    } else {
      points_.push_back(measure_(std::ldexp(lowest_knob_, static_cast<int>(points_.size()))));
    }
  }
  const auto better = std::ranges::find_if(points_, is_as_good);
  const Point worse = *(better - 1);
  const double way = std::log(faults / worse.faults) / std::log(better->faults / worse.faults);
  return worse.cost * std::pow(better->cost / worse.cost, way);
}

}  // namespace bench
