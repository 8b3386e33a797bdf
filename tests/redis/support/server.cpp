#include "support/server.h"

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace rig {

Server::Server(const std::string& settings) {
  std::ofstream(folder_.file("redis.conf"))
      << "bind 127.0.0.1\nport " << port() << "\ndir " << folder_.file("")
      << "\nsave \"\"\nuser admin on nopass +@all ~* &*\n"
      << settings << '\n';
  start();
}

void Server::start() {
  const char* const chosen = std::getenv("MAYFLY_REDIS_SERVER");
  const std::string program = chosen != nullptr ? chosen : "redis-server";
  process_.emplace(std::vector{program, folder_.file("redis.conf")}, folder_.file("log"));
  wait_until("the server is ready", [&] {
    std::ifstream file(folder_.file("log"));
    const std::string log(std::istreambuf_iterator<char>(file), {});
    if (process_->has_ended()) {
      throw std::runtime_error("cannot run " + program + "; install it, or set MAYFLY_REDIS_SERVER\n" + log);
    }
    return log.find("Ready to accept") != std::string::npos;
  });
}

std::string Server::url(const std::string& credentials) const {
  return "redis://" + (credentials.empty() ? "" : credentials + '@') + "127.0.0.1:" + port_.text();
}

}  // namespace rig
