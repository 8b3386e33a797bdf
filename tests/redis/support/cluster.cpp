#include "support/cluster.h"

#include <algorithm>

namespace rig {

Cluster::Cluster() {
  for (int index = 0; index <= kReplica; ++index) {
    const Port& bus = bus_ports_.emplace_back();
    Server& server = nodes_.emplace_back(
        "cluster-enabled yes\ncluster-node-timeout 60000\n"
        "cluster-allow-replica-migration no\nrepl-diskless-sync-delay 0\n"
        "cluster-announce-ip 127.0.0.1\ncluster-port " +
        bus.text());
    server.run({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(index + 1)});
    if (index < kPrimaries) {
      server.run({"CLUSTER", "ADDSLOTSRANGE", std::to_string(index * kSlotsEach),
                  std::to_string(std::min((index + 1) * kSlotsEach, kSlots) - 1)});
    }
    for (int earlier = 0; earlier < index; ++earlier) {
      node(earlier).run({"CLUSTER", "MEET", "127.0.0.1", std::to_string(server.port()), bus.text()});
    }
  }

  const auto all_say = [&](const std::vector<std::string>& words, const std::string& text) {
    return std::ranges::all_of(
        nodes_, [&](Server& server) { return server.run(words).find(text) != std::string::npos; });
  };
  wait_until("the nodes have met",
             [&] { return all_say({"CLUSTER", "INFO"}, "cluster_slots_assigned:16384"); });
  node(kReplica).run({"CLUSTER", "REPLICATE", id(0)});
  wait_until("the cluster is up", [&] { return all_say({"CLUSTER", "INFO"}, "cluster_state:ok"); });
  wait_until("all know the replica", [&] { return all_say({"CLUSTER", "NODES"}, "slave " + id(0)); });
  wait_for_replica();
}

void Cluster::wait_for_replica() {
  wait_until("the replica has caught up", [&] {
    return node(kReplica).run({"INFO", "replication"}).find("master_link_status:up") != std::string::npos &&
           node(kReplica).info("master_repl_offset:") >= node(0).info("master_repl_offset:");
  });
}

}  // namespace rig
