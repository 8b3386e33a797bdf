// Redis Cluster's map from keys to servers.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "net/protocol.h"
#include "net/url.h"

namespace mayfly::redis::detail {

inline constexpr std::size_t kSlots = 16384;

std::size_t slot_of(std::string_view key);

struct SlotRange {
  std::size_t first;
  std::size_t last;
  Endpoint primary;
};

// From the answer that the node at `asked` gave to CLUSTER SLOTS. In order, without the malformed ones.
std::vector<SlotRange> read_slot_ranges(ReplyView reply, const Endpoint& asked);

struct Redirect {
  Endpoint target;
  bool temporary;  // ASK, as opposed to MOVED
};

std::optional<Redirect> read_redirect(ReplyView reply, const Endpoint& asked);

}  // namespace mayfly::redis::detail
