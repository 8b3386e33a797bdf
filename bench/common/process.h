#pragma once

#include <functional>
#include <vector>

namespace bench {

// Runs `work` in a forked child, so that no measurement inherits another's heap, and returns its numbers.
std::vector<double> in_fresh_process(const std::function<std::vector<double>()>& work);

}  // namespace bench
