#pragma once

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "support/process.h"

namespace rig {

// Stands between a client and a server, to play a network that goes silent.
class Proxy {
 public:
  explicit Proxy(int server_port);
  ~Proxy();

  [[nodiscard]] std::string url() const { return "redis://127.0.0.1:" + port_.text(); }

  // The connections that exist now carry nothing more, not even their end. New ones work.
  void stall();
  // The same for one of them, counted in the order of connecting.
  void stall(std::size_t index);
  // The server gets what clients sent into stalled connections. Returns once it has answered or hung up.
  void deliver_late();

 private:
  struct Pair {
    int client;
    int server;
    bool stalled = false;
    bool ended = false;
    std::string held = {};
  };

  void relay();
  static void carry(Pair& pair, int from, int to);

  int server_port_;
  Port port_;
  std::mutex mutex_;
  std::vector<Pair> pairs_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rig
