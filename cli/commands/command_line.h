#pragma once

#include <string>
#include <vector>

#include "commands/console.h"

namespace mayfly::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// Runs the tool on the words after its name, and returns its exit code.
int run(const std::vector<std::string>& words, const Console& console);

}  // namespace mayfly::cli
