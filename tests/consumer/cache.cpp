#include <mayfly/cache.h>

#include <chrono>
#include <cstdlib>
#include <memory>
#include <string>

int main() {
  using namespace std::chrono_literals;
  const auto clock = std::make_shared<mayfly::ManualClock>();
  mayfly::Cache<std::string, int> cache({.max_entries = 10, .ttl = 1min, .clock = clock});

  cache.put("answer", 42);
  const auto answer = cache.get("answer");
  clock->advance(1min);
  return answer && *answer == 42 && !cache.get("answer") ? EXIT_SUCCESS : EXIT_FAILURE;
}
