#pragma once

#include <cstdint>
#include <string>

namespace mayfly::redis {

// How a write or erase ended. After `failed` or `unknown`, this process treats the key as absent and deletes
// it from the server as soon as it can. Until then, other processes may still read the old value.
enum class [[nodiscard]] Status : std::uint8_t {
  done,
  failed,   // it did not take effect, and never will
  unknown,  // it was sent, but no answer came in time
};

struct Health {
  bool connected = false;  // to the server, or to every primary of a Cluster
  std::string last_error;  // empty if there has been none; never holds the password
};

// Exact counts of one process's dealings with the server. Each is a number of keys, except
// `connections_lost`.
struct SharedStats {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;         // the two below included
  std::uint64_t read_failures = 0;  // the server could not be asked, or refused
  std::uint64_t undecodable = 0;

  std::uint64_t puts = 0;  // values stored, by `put` or after a load
  std::uint64_t erases = 0;
  std::uint64_t failed_writes = 0;  // puts and erases that returned Status::failed
  std::uint64_t unknown_writes = 0;
  std::uint64_t owed_erases = 0;       // keys of those writes that are still to be deleted; falls again
  std::uint64_t forgotten_erases = 0;  // keys that did not fit in that list

  std::uint64_t loads = 0;  // given to a loader
  std::uint64_t load_failures = 0;
  std::uint64_t unshared_loads = 0;    // loaded without the fleet: in an outage, or after `load_wait`
  std::uint64_t superseded_loads = 0;  // not stored, because a write or erase came first
  std::uint64_t lease_waits = 0;       // found another process loading

  std::uint64_t invalidations = 0;
  std::uint64_t renewals = 0;  // under ttl::Sliding
  std::uint64_t connections_lost = 0;
};

}  // namespace mayfly::redis
