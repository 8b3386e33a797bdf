#include "support/proxy.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace rig {
namespace {

bool is_readable(int socket, int wait_millis = 0) {
  pollfd event{.fd = socket, .events = POLLIN, .revents = 0};
  return poll(&event, 1, wait_millis) > 0;
}

}  // namespace

Proxy::Proxy(int server_port) : server_port_(server_port) {
  listen(port_.socket(), SOMAXCONN);
  thread_ = std::thread([this] { relay(); });
}

Proxy::~Proxy() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  thread_.join();
  for (const Pair& pair : pairs_) {
    close(pair.client);
    close(pair.server);
  }
}

void Proxy::stall() {
  const std::scoped_lock lock(mutex_);
  for (Pair& pair : pairs_) pair.stalled = true;
}

void Proxy::stall(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  pairs_.at(index).stalled = true;
}

void Proxy::deliver_late() {
  constexpr int kPatienceMillis = 20'000;
  const std::scoped_lock lock(mutex_);
  for (Pair& pair : pairs_) {
    if (pair.held.empty()) continue;
    std::array<char, 4096> earlier_replies{};
    while (recv(pair.server, earlier_replies.data(), earlier_replies.size(), MSG_DONTWAIT) > 0) continue;
    send(pair.server, pair.held.data(), pair.held.size(), MSG_NOSIGNAL);
    pair.held.clear();
    is_readable(pair.server, kPatienceMillis);
  }
}

void Proxy::relay() {
  constexpr int kTickMillis = 1;
  for (;;) {
    const bool is_called = is_readable(port_.socket(), kTickMillis);
    const std::scoped_lock lock(mutex_);
    if (stopping_) return;
    if (is_called) {
      pairs_.push_back(
          {accept4(port_.socket(), nullptr, nullptr, SOCK_CLOEXEC), connect_to_loopback(server_port_)});
    }
    for (Pair& pair : pairs_) {
      carry(pair, pair.client, pair.server);
      if (!pair.stalled) carry(pair, pair.server, pair.client);
    }
  }
}

void Proxy::carry(Pair& pair, int from, int to) {
  if (pair.ended || !is_readable(from)) return;
  std::array<char, 4096> buffer{};
  const ssize_t count = recv(from, buffer.data(), buffer.size(), 0);
  if (count <= 0) {
    pair.ended = true;
    if (!pair.stalled) shutdown(to, SHUT_RDWR);
  } else if (pair.stalled) {
    pair.held.append(buffer.data(), static_cast<std::size_t>(count));
  } else {
    send(to, buffer.data(), static_cast<std::size_t>(count), MSG_NOSIGNAL);
  }
}

}  // namespace rig
