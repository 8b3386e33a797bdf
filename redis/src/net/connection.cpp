#include "net/connection.h"

#include <array>
#include <exception>
#include <stdexcept>
#include <utility>

namespace mayfly::redis::detail {

struct Connection::Exchange {
  explicit Exchange(std::size_t count) : replies(count), missing(count) {}

  std::vector<Reply> replies;  // emptied when the caller leaves
  std::size_t missing;
  std::uint64_t first_byte = UINT64_MAX;
  bool asleep = false;
  std::condition_variable wake;
};

Connection::Connection(const Config& config, const Endpoint& endpoint, Instant deadline,
                       std::shared_ptr<const Bells> bells, bool subscriber)
    : bells_(std::move(bells)), subscriber_(subscriber), socket_(endpoint, deadline, bells_->stop) {
  if (config.tls) tls_.emplace(*config.tls, socket_, endpoint.host, config.url.endpoint.host, deadline);
}

Connection::Ticket Connection::submit(std::string_view commands, std::size_t count) {
  Ticket exchange = std::make_shared<Exchange>(count);
  const std::scoped_lock lock(mutex_);
  used_lately_ = true;
  enqueue(exchange, commands);
  return exchange;
}

void Connection::send_heartbeat() {
  const std::scoped_lock lock(mutex_);
  heartbeat_ = std::make_shared<Exchange>(1);
  enqueue(heartbeat_, command({"PING"}));
}

void Connection::enqueue(const Ticket& exchange, std::string_view commands) {
  if (failure_) return;
  try {
    unanswered_.push_back(exchange);
    output_ += commands;
    exchange->first_byte = std::exchange(total_queued_, total_queued_ + commands.size());
    flush();
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

Connection::Answer Connection::await(Exchange& exchange, Instant deadline) {
  std::unique_lock lock(mutex_);
  bool in_time = true;
  while (exchange.missing > 0 && !failure_ && has_reader_ && in_time) {
    exchange.asleep = true;
    in_time = exchange.wake.wait_until(lock, deadline) == std::cv_status::no_timeout;
    exchange.asleep = false;
  }
  if (!has_reader_) {
    read_until_answered(lock, exchange, deadline);
    pass_the_reading_on();
  }
  return {.replies = std::exchange(exchange.replies, {}),
          .maybe_sent = !failure_ || exchange.first_byte < total_sent_};
}

void Connection::read_until_answered(std::unique_lock<std::mutex>& lock, Exchange& exchange,
                                     Instant deadline) {
  has_reader_ = true;
  try {
    for (bool in_time = true; exchange.missing > 0 && !failure_ && in_time;) {
      const short events = wanted_events();
      lock.unlock();
      in_time = socket_.wait(events, deadline);
      lock.lock();
      if (failure_) break;
      flush();
      receive();
      if (std::exchange(has_news_, false)) bells_->news.ring();
    }
  } catch (const std::exception& error) {
    if (!lock.owns_lock()) lock.lock();
    fail(error.what());
  }
  has_reader_ = false;
}

void Connection::pass_the_reading_on() {
  for (const Ticket& exchange : unanswered_) {
    if (exchange->asleep) return exchange->wake.notify_one();
  }
}

Connection::News Connection::take_news() {
  const std::scoped_lock lock(mutex_);
  if (!has_reader_ && !failure_) {
    try {
      flush();
      receive();
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }
  has_news_ = false;
  const bool busy = std::exchange(used_lately_, false) || has_reader_;
  return {.notices = std::exchange(notices_, {}),
          .failure = failure_,
          .heartbeat_pending = heartbeat_ != nullptr,
          .event = busy ? std::nullopt : std::optional(socket_.event(wanted_events()))};
}

void Connection::flush() {
  constexpr std::size_t kKeptCapacity = std::size_t{1} << 20;
  while (output_sent_ < output_.size()) {
    const std::string_view rest = std::string_view(output_).substr(output_sent_);
    const std::size_t count = tls_ ? tls_->send(rest) : socket_.send(rest);
    if (count == 0) break;
    output_sent_ += count;
    total_sent_ += count;
  }
  if (output_sent_ < output_.size() / 2) return;
  output_.erase(0, std::exchange(output_sent_, 0));
  if (output_.empty() && output_.capacity() > kKeptCapacity) output_.shrink_to_fit();
}

void Connection::receive() {
  constexpr std::size_t kTlsRecord = 16 * 1024;
  constexpr int kMostReads = 64;  // so that a flood cannot keep the mutex
  std::array<char, kTlsRecord> buffer;
  for (int reads = 0; reads < kMostReads; ++reads) {
    const std::size_t count = tls_ ? tls_->receive(buffer) : socket_.receive(buffer);
    reader_.feed({buffer.data(), count});
    while (Reply reply = reader_.next()) deliver(std::move(reply));
    if (count < buffer.size()) return;
  }
}

void Connection::deliver(Reply reply) {
  constexpr std::size_t kMostNotices = 1'000'000;  // reached only if a listener blocks the watcher
  const ReplyView view = reply.view();
  if (view.is_push() || (subscriber_ && view[0].text() == "message")) {
    if (notices_.size() == kMostNotices) throw std::runtime_error("invalidations are piling up unapplied");
    notices_.push_back(std::move(reply));
    has_news_ = true;
    return;
  }
  if (unanswered_.empty()) throw std::runtime_error("the server spoke out of turn");

  Exchange& exchange = *unanswered_.front();
  if (!exchange.replies.empty())
    exchange.replies[exchange.replies.size() - exchange.missing] = std::move(reply);
  if (--exchange.missing > 0) return;
  if (exchange.asleep) exchange.wake.notify_one();
  if (&exchange == heartbeat_.get()) {
    heartbeat_.reset();
    has_news_ = true;
  }
  unanswered_.pop_front();
}

void Connection::fail(const std::string& reason) {
  if (failure_) return;
  failure_ = reason;
  for (const Ticket& exchange : unanswered_) exchange->wake.notify_one();
  socket_.interrupt();
  bells_->news.ring();
}

short Connection::wanted_events() const { return output_.empty() ? POLLIN : POLLIN | POLLOUT; }

void Connection::close(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  fail(reason);
}

std::optional<std::string> Connection::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

bool Connection::left_commands_behind() const {
  const std::scoped_lock lock(mutex_);
  return unanswered_.size() > (heartbeat_ ? 1U : 0U);
}

}  // namespace mayfly::redis::detail
