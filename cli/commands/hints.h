#pragma once

#include <optional>
#include <span>
#include <string>

namespace mayfly::cli {

// For words that the tool refused: the form that was likely meant, if they hold a usual slip.
std::optional<std::string> hint_for(std::span<const std::string> words);

}  // namespace mayfly::cli
