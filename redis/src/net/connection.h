// One connection, shared by every thread. Replies come in the order of the commands, so a caller that gives
// up just leaves its place in the queue, and its command cannot overtake a later one.
//
// No thread is handed a reply that it could read itself: one waiting caller at a time is the reader, and
// delivers to those ahead of it. While no caller is, the link's watcher reads. One mutex guards everything;
// it is never held while blocking, and no user code runs here.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clock.h"
#include "config.h"
#include "net/protocol.h"
#include "net/socket.h"
#include "net/tls.h"

namespace mayfly::redis::detail {

struct Bells {
  Bell news;  // for the watcher
  Bell stop;  // never hushed
};

class Connection {
 public:
  struct Exchange;
  using Ticket = std::shared_ptr<Exchange>;

  struct Answer {
    std::vector<Reply> replies;  // one for each command; empty ones did not come
    bool maybe_sent = false;
  };

  // What the watcher learns from a turn.
  struct News {
    std::vector<Reply> notices;
    std::optional<std::string> failure;
    bool heartbeat_pending = false;
    std::optional<pollfd> event;  // what to wait for; none while callers are using the connection
  };

  // Throws std::runtime_error. A `subscriber` takes published messages for notices.
  Connection(const Config& config, const Endpoint& endpoint, Instant deadline,
             std::shared_ptr<const Bells> bells, bool subscriber);

  Ticket submit(std::string_view commands, std::size_t count);
  Answer await(Exchange& exchange, Instant deadline);

  void send_heartbeat();
  News take_news();

  void close(const std::string& reason);
  [[nodiscard]] std::optional<std::string> failure() const;
  // True if it failed with commands unanswered, which the server might yet run.
  [[nodiscard]] bool left_commands_behind() const;

 private:
  void enqueue(const Ticket& exchange, std::string_view commands);
  void read_until_answered(std::unique_lock<std::mutex>& lock, Exchange& exchange, Instant deadline);
  void pass_the_reading_on();
  void flush();
  void receive();
  void deliver(Reply reply);
  void fail(const std::string& reason);
  [[nodiscard]] short wanted_events() const;

  const std::shared_ptr<const Bells> bells_;
  const bool subscriber_;
  const Socket socket_;

  mutable std::mutex mutex_;
  std::optional<TlsStream> tls_;
  ReplyReader reader_;
  std::string output_;
  std::size_t output_sent_ = 0;
  std::uint64_t total_queued_ = 0;
  std::uint64_t total_sent_ = 0;
  std::deque<Ticket> unanswered_;
  Ticket heartbeat_;  // null once answered
  std::vector<Reply> notices_;
  std::optional<std::string> failure_;
  bool has_reader_ = false;
  bool used_lately_ = false;  // by a caller, since the watcher's last turn
  bool has_news_ = false;     // which the watcher has not been told of
};

}  // namespace mayfly::redis::detail
