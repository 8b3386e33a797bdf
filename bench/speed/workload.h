#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <string_view>

namespace bench {

enum class Mix {
  hits,       // get, of keys that are all stored
  overwrite,  // the same, but every fourth call is a put
  aside,      // get, and put on a miss
  churn,      // put of a new key, which evicts
};

struct Workload {
  std::string_view name;
  std::size_t capacity;
  std::size_t keys;  // drawn with Zipf 0.99
  Mix mix;
  bool text = false;
};

inline constexpr std::array kWorkloads{
    Workload{"hit-small", 100'000, 50'000, Mix::hits},
    Workload{"hit-large", 4'000'000, 2'000'000, Mix::hits},
    Workload{"overwrite", 100'000, 50'000, Mix::overwrite},
    Workload{"aside", 100'000, 1'000'000, Mix::aside},
    Workload{"churn", 100'000, 0, Mix::churn},
    Workload{"text-hit", 100'000, 50'000, Mix::hits, true},
    Workload{"text-aside", 100'000, 1'000'000, Mix::aside, true},
};

// For each contestant that has TTLs at all.
inline constexpr std::chrono::hours kTtl{1};

}  // namespace bench
