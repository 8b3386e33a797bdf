// Files that the build embeds.
#pragma once

#include <string_view>

namespace mayfly::cli {

extern const std::string_view kChartLibrary;
extern const std::string_view kPageScript;
extern const std::string_view kPageStyle;

}  // namespace mayfly::cli
