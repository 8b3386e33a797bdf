// Time zones by name, from the system's zone database. A program that includes this links cctz (-lcctz).
#pragma once

#include <cctz/time_zone.h>

#include <chrono>
#include <stdexcept>
#include <string>

#include "mayfly/ttl/classic.h"

namespace mayfly::ttl {

// Takes a name such as "Europe/Paris". Throws std::invalid_argument if there is no such zone.
inline Zone named_zone(const std::string& name) {
  cctz::time_zone zone;
  if (!cctz::load_time_zone(name, &zone)) {
    throw std::invalid_argument("mayfly: there is no time zone named '" + name + "'");
  }
  return [zone](std::chrono::sys_seconds when) { return std::chrono::seconds(zone.lookup(when).offset); };
}

}  // namespace mayfly::ttl
