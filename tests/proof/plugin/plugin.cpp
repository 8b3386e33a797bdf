#include "plugin.h"

extern "C" const Plugin mayfly_test_plugin{
    .make = [](const Plugin::Cache::Options& options) { return std::make_unique<Plugin::Cache>(options); },
    .put = [](Plugin::Cache& cache, const std::string& key,
              const std::string& value) { cache.put(key, value); },
    .get = [](const Plugin::Cache& cache, const std::string& key) { return cache.get(key); }};
