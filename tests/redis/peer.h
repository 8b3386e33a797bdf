// The test program also plays the other processes of a fleet.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "support/server.h"

namespace rig {

inline constexpr std::chrono::milliseconds kPeerLease{400};
inline constexpr int kRacers = 3;

// "hold-lease" loads "k" for ever. "race" is one of kRacers, and exits with 0 if it saw nothing stale.
std::vector<std::string> peer_command(const std::string& role, const Server& server);

}  // namespace rig
