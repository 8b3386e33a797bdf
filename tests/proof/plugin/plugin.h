#pragma once

#include <memory>
#include <string>

#include "mayfly/cache.h"

// Calls that are compiled into a shared object.
struct Plugin {
  using Cache = mayfly::Cache<std::string, std::string>;

  std::unique_ptr<Cache> (*make)(const Cache::Options& options);
  void (*put)(Cache& cache, const std::string& key, const std::string& value);
  Cache::Handle (*get)(const Cache& cache, const std::string& key);
};
