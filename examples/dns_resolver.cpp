// A caching resolver on one Asio thread, which asks a name server of its own on the loopback address. Records
// and negative answers last as long as the server says, and an expired record stands in while it is failing.
// In place of DNS's wire format, a query is one line, "NAME", and so is its reply, "STATUS TTL [ADDRESS]".
#include <mayfly/cache.h>

#define ASIO_HAS_CO_AWAIT 1  // Asio 1.22 does not know that clang has coroutines
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read_until.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>
#include <chrono>
#include <exception>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using namespace std::chrono_literals;
using asio::use_awaitable;
using asio::ip::tcp;
using Address = asio::ip::address;
using Records = mayfly::Cache<std::string, Address>;

asio::awaitable<std::string> read_line(tcp::socket& socket) {
  std::string line;
  const std::size_t length =
      co_await asio::async_read_until(socket, asio::dynamic_buffer(line, 512), '\n', use_awaitable);
  co_return line.substr(0, length - 1);
}

asio::awaitable<void> write_line(tcp::socket& socket, std::string line) {
  line += '\n';
  co_await asio::async_write(socket, asio::buffer(line), use_awaitable);
}

struct NameServer {
  asio::awaitable<void> serve() {
    while (true) {
      tcp::socket client = co_await acceptor.async_accept(use_awaitable);
      const std::string name = co_await read_line(client);
      ++queries;
      const char* record = name == "www.example" ? "NOERROR 30 192.0.2.1" : "NXDOMAIN 10";
      co_await write_line(client, is_failing ? "SERVFAIL 0" : record);
    }
  }

  tcp::acceptor acceptor;
  bool is_failing = false;
  int queries = 0;
};

asio::awaitable<mayfly::Loaded<Address>> query(tcp::endpoint server, std::string name) {
  tcp::socket socket(co_await asio::this_coro::executor);
  co_await socket.async_connect(server, use_awaitable);
  co_await write_line(socket, std::move(name));
  std::istringstream reply(co_await read_line(socket));
  std::string status;
  int ttl = 0;
  std::string address;
  reply >> status >> ttl >> address;
  if (status == "NXDOMAIN") co_return mayfly::Loaded<Address>(std::nullopt, ttl * 1s);
  if (status != "NOERROR") throw std::runtime_error(status);
  co_return mayfly::Loaded(asio::ip::make_address(address), ttl * 1s);
}

class Resolver {
 public:
  Resolver(asio::io_context& io, tcp::endpoint server, std::shared_ptr<mayfly::ManualClock> clock)
      : io_(io),
        server_(std::move(server)),
        records_({.max_entries = 10'000, .ttl = 24h, .clock = std::move(clock), .stale_if_error = 1h}) {}

  // Calls `receive(Records::Handle, std::exception_ptr)`, and never blocks.
  template <class Receive>
  void resolve(const std::string& name, Receive receive) {
    const auto start = [this](const std::string& missing, const mayfly::Completion<Address>& done) {
      asio::co_spawn(io_, query(server_, missing),
                     [done](const std::exception_ptr& error, const mayfly::Loaded<Address>& answer) {
                       error ? done.fail(error) : done(answer);
                     });
    };
    records_.get_or_load_async(name, start, std::move(receive));
  }

 private:
  asio::io_context& io_;
  tcp::endpoint server_;
  Records records_;
};

std::string describe(const Records::Handle& address, const std::exception_ptr& error) {
  if (error) return "failed";
  if (!address) return "no such name";
  return address->to_string() + (address.is_stale() ? " (stale)" : "");
}

int main() {
  asio::io_context io;
  NameServer server{.acceptor = {io, {asio::ip::address_v4::loopback(), 0}}};
  asio::co_spawn(io, server.serve(), [](const std::exception_ptr& error) { std::rethrow_exception(error); });
  const auto clock = std::make_shared<mayfly::ManualClock>();  // so that the run is instant
  Resolver resolver(io, server.acceptor.local_endpoint(), clock);

  // Looks the name up three times at once.
  bool went_as_expected = true;
  const auto look_up = [&](const std::string& name, const std::string& expected, int expected_queries) {
    server.queries = 0;
    std::vector<std::string> answers;
    for (int caller = 0; caller < 3; ++caller) {
      resolver.resolve(name, [&](Records::Handle address, const std::exception_ptr& error) {
        answers.push_back(describe(address, error));
      });
    }
    while (answers.size() < 3) io.run_one();
    std::cout << "  second " << clock->now() / 1s << ", " << name << ": " << answers[0]
              << "; queries: " << server.queries << '\n';
    went_as_expected &= answers == std::vector(3, expected) && server.queries == expected_queries;
  };

  std::cout << "Three callers share one query, and its answer is kept, even a negative one:\n";
  look_up("www.example", "192.0.2.1", 1);
  look_up("www.example", "192.0.2.1", 0);
  look_up("typo.example", "no such name", 1);
  look_up("typo.example", "no such name", 0);

  std::cout << "Each answer expires by its own TTL:\n";
  clock->advance(10s);
  look_up("www.example", "192.0.2.1", 0);
  look_up("typo.example", "no such name", 1);

  std::cout << "While the server fails, an expired record stands in for up to an hour:\n";
  server.is_failing = true;
  clock->advance(20s);
  look_up("www.example", "192.0.2.1 (stale)", 1);
  clock->advance(1h);
  look_up("www.example", "failed", 1);
  return went_as_expected ? 0 : 1;
}
