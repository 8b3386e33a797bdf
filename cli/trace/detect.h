#pragma once

#include <memory>

#include "trace/formats/parser.h"
#include "trace/input.h"
#include "trace/options.h"

namespace mayfly::trace {

struct Detected {
  Format format;
  std::unique_ptr<Parser> parser;
};

// Chooses a parser from the options and the start of `input`, and readies `input` for it. Throws Error rather
// than guess.
Detected detect(Input& input, const ReadOptions& options);

}  // namespace mayfly::trace
