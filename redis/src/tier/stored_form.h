// What Mayfly keeps in Redis, and the scripts that read it there. docs/redis.md describes the same form.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mayfly/redis/detail/client.h"

namespace mayfly::redis::detail {

struct Config;

using Millis = std::int64_t;

std::string key_prefix(std::string_view name);

// Under ttl::Sliding. The budget is how much later than now the expiry may still be moved, so the maximum age
// needs no clock that the fleet would have to agree on.
struct Renewal {
  Millis base = 0;
  Millis threshold = 0;  // a read renews when less than this is left
  Millis budget = 0;
};

struct Stored {
  enum class Kind : std::uint8_t { value, not_found, lease, foreign };

  Kind kind = Kind::foreign;
  std::string_view payload = {};
  Renewal renewal = {};
};

Stored parse_stored(std::string_view bytes);

struct Record {
  std::string bytes;
  std::string ttl;  // in milliseconds; empty for none
};

// None if the write is too large, or its lifetime under a millisecond.
std::optional<Record> record_of(const Config& config, const Write& write);
Record lease_record(const Config& config, std::string_view token);

std::string set_command(std::string_view key, const Record& record);
// Replies 1 if the key held `expected`, for which a key of another type counts as empty. An empty record
// deletes.
std::string replace_command(std::string_view key, std::string_view expected, const Record& record);
// Replies with the value, its PTTL and 1 if it was renewed, all at one instant; or with nil.
std::string renewing_read_command(std::string_view key);

}  // namespace mayfly::redis::detail
