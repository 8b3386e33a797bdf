// A setting as code to paste, and as the command that checks it.
#pragma once

#include <string>

#include "simulate/event_stream.h"
#include "simulate/setting.h"

namespace mayfly::cli {

// Both cover the fields that advice can set.
std::string options_code(const Setting& setting);
std::string replay_command(const Setting& setting, const StreamOptions& input);

}  // namespace mayfly::cli
