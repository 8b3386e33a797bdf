// Results for the terminal.
#pragma once

#include <string>

#include "report/replay_result.h"
#include "report/story.h"

namespace mayfly::cli {

std::string to_text(const ReplayResult& result);
std::string to_text(const Advice& advice, const Story& story);

}  // namespace mayfly::cli
