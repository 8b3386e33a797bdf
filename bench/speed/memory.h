#pragma once

#include <string>
#include <vector>

namespace bench {

// Measures and prints resident memory: of an empty cache, and an entry's share of a full one at each
// capacity.
void compare_memory(const std::vector<std::string>& contestants, const std::vector<unsigned>& capacities);

}  // namespace bench
