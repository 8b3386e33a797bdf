#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace mayfly::redis::detail {

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const { return host + ':' + std::to_string(port); }
  friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

struct Url {
  Endpoint endpoint;
  bool tls = false;
  std::string user;  // empty for the default one
  std::optional<std::string> password;
  unsigned database = 0;
};

// redis[s]://[[user:]password@]host[:port][/database]. Throws std::invalid_argument, which never quotes the
// text: in a malformed URL any part could be the password.
Url parse_url(const std::string& text);

}  // namespace mayfly::redis::detail
