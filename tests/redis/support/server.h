#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/admin.h"
#include "support/process.h"

namespace rig {

// Runs the program named by MAYFLY_REDIS_SERVER, or `redis-server`, on a free loopback port.
class Server {
 public:
  // `settings` are lines of redis.conf.
  explicit Server(const std::string& settings = {});

  // After `kill`: an empty server on the same port.
  void start();
  void kill() { process_.reset(); }
  void freeze() const { process_->freeze(); }
  void thaw() const { process_->thaw(); }

  [[nodiscard]] int port() const { return port_.number(); }
  [[nodiscard]] std::string url(const std::string& credentials = {}) const;

  // Each on a connection of its own, so that tests may kill connections at will.
  std::string run(const std::vector<std::string>& words) const { return Admin(port()).run(words); }
  [[nodiscard]] std::int64_t number(const std::vector<std::string>& words) const {
    return std::stoll(run(words));
  }
  [[nodiscard]] std::int64_t info(const std::string& label) const { return Admin(port()).info(label); }

 private:
  TempFolder folder_;
  Port port_;
  std::optional<Process> process_;
};

}  // namespace rig
