#pragma once

#include <functional>
#include <vector>

namespace bench {

// One setting's trade: `faults` are misses or stale reads, and `cost` is memory or loads.
struct Point {
  double faults = 0;
  double cost = 0;
};

// The trades that one knob offers. Turning it up must, noise aside, lower the faults.
class Curve {
 public:
  Curve(std::function<Point(double knob)> measure, double first_knob);

  // Doubles or halves the knob until two neighbouring points enclose `faults`, and interpolates between them
  // in log-log. Throws std::runtime_error if it cannot get there.
  double cost_at(double faults);

 private:
  std::function<Point(double)> measure_;
  double lowest_knob_;
  std::vector<Point> points_;  // each at twice the knob of the one before
};

}  // namespace bench
