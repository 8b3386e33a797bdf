#pragma once

#include <string>
#include <vector>

#include "speed/speed.h"

namespace bench {

// Draws Mayfly beside the fastest peer of each cell as an SVG bar chart, with a column for each thread count.
void write_chart(const std::string& path, const Plan& plan, const std::vector<Cell>& cells);

}  // namespace bench
