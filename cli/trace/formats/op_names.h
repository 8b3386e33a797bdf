#pragma once

#include <optional>
#include <string_view>

#include "trace/request.h"

namespace mayfly::trace {

// Cache commands, HTTP methods and SCSI operation codes, in any case. Empty for one that no cache would see,
// such as OPTIONS. Throws BadText for an unknown one.
std::optional<Op> parse_op(std::string_view name);

}  // namespace mayfly::trace
