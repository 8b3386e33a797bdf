#pragma once

#include <filesystem>

#include "common/arguments.h"

namespace bench {

// Every public call, with a one-hour TTL and otherwise default options.
void print_each_call(const Arguments& arguments);

// The basic calls, with each option in turn and with larger keys and values.
void print_each_feature(const Arguments& arguments);

// Get, and put on a miss, over each NAME.keys.zst in `folder`.
void print_each_trace(const Arguments& arguments, const std::filesystem::path& folder);

}  // namespace bench
