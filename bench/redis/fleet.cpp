// What a hundred clients cost the server. They share this process, which the server cannot tell.
#include <string>
#include <thread>

#include "common/measure.h"
#include "common/table.h"
#include "redis/suites.h"

namespace bench {
namespace {

constexpr std::size_t kClients = 100;

double cpu_micros(rig::Admin& admin) {
  const std::string info = admin.run({"INFO", "cpu"});
  const auto field = [&](const std::string& label) {
    return std::stod(info.substr(info.find(label) + label.size()));
  };
  return 1e6 * (field("used_cpu_sys:") + field("used_cpu_user:"));
}

// The server's buffers come and go, so they are left out.
double data_bytes(rig::Admin& admin) {
  return static_cast<double>(admin.info("used_memory:") - admin.info("mem_clients_normal:"));
}

}  // namespace

void measure_fleet(double scale) {
  const rig::Server server;
  rig::Admin admin(server.port());
  const auto count = [&](const std::string& label) { return static_cast<double>(admin.info(label)); };
  const std::size_t key_count = scaled(10'000, scale);
  const std::chrono::duration<double> idle(5 * scale);
  std::vector<Row> rows{{"Cost", "Amount"}};

  Tiered<Text> writer = connect<Text>(server, key_count);
  fill<Text>(writer, key_count);
  const double connections_before = count("connected_clients:");
  const double memory_before = count("used_memory:");
  std::vector<Tiered<Text>> fleet;
  fleet.reserve(kClients);
  for (std::size_t client = 0; client < kClients; ++client) fleet.push_back(connect<Text>(server, key_count));
  rows.push_back({"Connections", figure(count("connected_clients:") - connections_before)});

  const double commands_before = count("total_commands_processed:");
  double cpu_before = cpu_micros(admin);
  std::this_thread::sleep_for(idle);
  rows.push_back({"Idle: CPU, % of a core", figure((cpu_micros(admin) - cpu_before) / idle.count() / 1e4)});
  rows.push_back({"Idle: commands a second",
                  figure((count("total_commands_processed:") - commands_before) / idle.count())});
  rows.push_back({"Idle: memory, MB", figure((count("used_memory:") - memory_before) / 1e6)});

  std::vector<Text::Flat> keys = first_keys<Text>(key_count);
  const double untracked = data_bytes(admin);
  for (const Tiered<Text>& cache : fleet) keep(cache.get_many(keys).size());
  rows.push_back({"Tracking, bytes for each key that all hold",
                  figure((data_bytes(admin) - untracked) / static_cast<double>(key_count))});

  keys.resize(scaled(500, scale));
  for (const char* name :
       {"A put of a key that all hold: CPU, us", "A put of a key that none holds: CPU, us"}) {
    cpu_before = cpu_micros(admin);
    for (const Text::Flat& key : keys) require_done(writer.put(key, Text::value(key)));
    rows.push_back({name, figure((cpu_micros(admin) - cpu_before) / static_cast<double>(keys.size()))});
  }
  print_table("The server's costs for 100 clients", rows);
}

}  // namespace bench
