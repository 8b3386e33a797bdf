// Compares Mayfly with its peers. Every measurement is a fresh process, and the contestants take turns.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <exception>

#include "speed/chart.h"
#include "speed/memory.h"
#include "speed/speed.h"
#include "speed/workload.h"

namespace bench {
namespace {

using Names = std::vector<std::string>;

struct Request {
  std::string suite = "speed";
  Plan plan;
  std::vector<unsigned> capacities{100'000, 1'000'000, 10'000'000};
  std::string chart;
  bool quick = false;
};

Names workload_names() {
  Names names;
  for (const Workload& workload : kWorkloads) names.emplace_back(workload.name);
  return names;
}

void describe_options(CLI::App& app, Request& request) {
  Plan& plan = request.plan;
  app.add_option("suite", request.suite,
                 "speed: the default cache against every peer\n"
                 "lru: exact LRU against the LRU peers\n"
                 "crowd: eight threads a core against one\n"
                 "memory: resident bytes")
      ->check(CLI::IsMember({"speed", "lru", "crowd", "memory"}));
  app.add_option("-w,--workloads", plan.workloads)->delimiter(',')->check(CLI::IsMember(workload_names()));
  app.add_option("-c,--contestants", plan.contestants)->delimiter(',')->check(CLI::IsMember(entrant_names()));
  app.add_option("-t,--threads", plan.thread_counts)->delimiter(',')->check(CLI::Range(1, 2048));
  app.add_option("-r,--rounds", plan.rounds)->check(CLI::Range(1, 1000));
  app.add_option("-m,--milliseconds", plan.milliseconds, "Length of a round")->check(CLI::Range(1, 600'000));
  app.add_option("-e,--entries", request.capacities, "Capacities, for memory")
      ->delimiter(',')
      ->check(CLI::Range(1, 1'000'000'000));
  app.add_option("--svg", request.chart, "Also draw a chart in this file");
  app.add_flag("-q,--quick", request.quick, "One short round, against the strongest peers only");
}

Names usual_contestants(const Request& request) {
  if (request.suite == "lru") return {"mayfly-lru", "rocksdb-lru", "leveldb", "textbook"};
  if (request.suite == "crowd") return {"mayfly", "mayfly-lru"};
  if (request.quick) return {"mayfly", "hyperclock", "leveldb"};
  return {"mayfly", "hyperclock", "hyperclock-auto", "rocksdb-lru", "leveldb", "poco", "textbook"};
}

std::vector<unsigned> usual_thread_counts(const Request& request) {
  if (request.suite == "crowd") return {core_count(), 8 * core_count()};
  if (request.suite == "lru" || core_count() == 1) return {1};
  return {1, core_count()};
}

void fill_in_defaults(const CLI::App& app, Request& request) {
  Plan& plan = request.plan;
  if (plan.workloads.empty()) plan.workloads = workload_names();
  if (plan.contestants.empty()) plan.contestants = usual_contestants(request);
  if (plan.thread_counts.empty()) plan.thread_counts = usual_thread_counts(request);
  if (!request.quick) return;
  if (app.count("--rounds") == 0) plan.rounds = 1;
  if (app.count("--milliseconds") == 0) plan.milliseconds = 45;
  if (app.count("--entries") == 0) request.capacities.pop_back();
}

void carry_out(const Request& request) {
  if (request.suite == "memory") return compare_memory(request.plan.contestants, request.capacities);
  const std::vector<Cell> cells = measure_cells(request.plan);
  print_speeds(request.plan, cells);
  if (request.suite == "crowd") print_scaling(request.plan, cells);
  if (!request.chart.empty()) write_chart(request.chart, request.plan, cells);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  CLI::App app("Compares Mayfly with other caches");
  bench::Request request;
  bench::describe_options(app, request);
  CLI11_PARSE(app, argc, argv);
  try {
    bench::fill_in_defaults(app, request);
    bench::carry_out(request);
  } catch (const std::exception& error) {
    fmt::print(stderr, "compare: {}\n", error.what());
    return EXIT_FAILURE;
  }
}
