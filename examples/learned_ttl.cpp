// Fixed and learned lifetimes side by side, on eight simulated hours of a shop's product pages.
#include <mayfly/cache.h>
#include <mayfly/ttl.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <random>

namespace {

using namespace std::chrono_literals;
using Pages = mayfly::Cache<int, int>;

// Prints the hit rate and the mean number of pages held, and returns the cache.
Pages serve(const char* name, Pages::Options options) {
  const auto clock = std::make_shared<mayfly::ManualClock>();
  options.max_entries = 100'000;
  options.clock = clock;
  options.background_cleanup = false;
  options.seed = 1;
  Pages pages(std::move(options));

  constexpr int kSeconds = 8 * 3600;
  std::mt19937 random(1);
  std::uniform_real_distribution<> uniform;
  double held = 0;
  for (int second = 0; second < kSeconds; ++second) {
    for (int request = 0; request < 5; ++request) {
      // A few products are popular, and most are seldom seen.
      const auto product = static_cast<int>(std::pow(100'000, uniform(random)));
      if (!pages.get(product)) pages.put(product, product);
    }
    clock->advance(1s);
    pages.cleanup();
    held += static_cast<double>(pages.size());
  }
  std::printf("%-38s %7.1f%% %12.0f\n", name, 100 * pages.stats().hit_rate(), held / kSeconds);
  return pages;
}

}  // namespace

int main() {
  std::printf("%-38s %8s %12s\n", "Lifetime", "Hits", "Pages held");
  serve("8 minutes from the write", {.ttl = 8min});
  serve("5 minutes idle", {.idle_ttl = 5min});
  const Pages pages =
      serve("Learned, to match 5 minutes idle", {.ttl_policy = mayfly::ttl::Learned{.match_idle_ttl = 5min}});

  std::printf("\nHow long it learned to keep an idle page:\n");
  for (const mayfly::ttl::Lifetime& row : pages.ttl_lifetimes()) {
    std::printf("  %-24s %6.0f s\n", row.label.c_str(),
                std::chrono::duration<double>(row.lifetime.chrono()).count());
  }
}
