#include <mayfly/redis/tiered_cache.h>

#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <string>

// Links the whole tier and needs no server: a bad URL is refused before anything connects.
int main() {
  using namespace std::chrono_literals;
  try {
    const mayfly::redis::TieredCache<std::string, std::string> cache(
        {.url = "not a URL", .name = "users", .local = {.max_entries = 10, .ttl = 1min}});
  } catch (const std::invalid_argument&) {
    return EXIT_SUCCESS;
  }
  return EXIT_FAILURE;
}
