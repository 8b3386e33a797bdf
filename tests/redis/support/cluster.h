#pragma once

#include <deque>
#include <string>

#include "support/server.h"

namespace rig {

// Three primaries and a replica of the first. No failover happens unless a test asks for it.
class Cluster {
 public:
  static constexpr int kPrimaries = 3;
  static constexpr int kReplica = 3;

  Cluster();

  Server& node(int index) { return nodes_[static_cast<std::size_t>(index)]; }
  std::string id(int index) { return node(index).run({"CLUSTER", "MYID"}); }
  // The primary that had the slot at the start.
  static int first_owner(int slot) { return slot / kSlotsEach; }
  void wait_for_replica();

 private:
  static constexpr int kSlots = 16384;
  static constexpr int kSlotsEach = (kSlots / kPrimaries) + 1;

  std::deque<Port> bus_ports_;
  std::deque<Server> nodes_;
};

}  // namespace rig
