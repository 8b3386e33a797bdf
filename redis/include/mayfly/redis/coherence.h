#pragma once

#include <cstdint>

namespace mayfly::redis {

// How a process learns that its near copy is out of date.
enum class Coherence : std::uint8_t {
  tracking,  // the server says so
  ttl_only,  // it does not: a copy is served for up to `near_ttl`. For servers without client tracking.
};

}  // namespace mayfly::redis
