#pragma once

#include <map>
#include <mutex>
#include <string_view>

#include "clock.h"
#include "config.h"
#include "ledger.h"
#include "mayfly/redis/detail/client.h"

namespace mayfly::redis::detail {

// What the background threads do to the near copies. Keys here are the server's, with the prefix. Under
// Coherence::ttl_only, near copies are left to their deadlines.
class NearTier {
 public:
  NearTier(const Config& config, const NearCopies& copies, std::mutex& gate, Trust& trust, Ledger& ledger)
      : config_(config), copies_(copies), gate_(gate), trust_(trust), ledger_(ledger) {}

  // Near copies are served until the earliest instant that any witness has given.
  void vouch(const void* witness, Instant until);
  void dismiss(const void* witness);

  void invalidate(std::string_view key);
  // Nothing near is served while these two run.
  void drop_all();
  void drop_if(const NearCopies::Filter& covers);

 private:
  void drop_in_distrust(const std::function<void()>& drop);
  void publish();

  const Config& config_;
  const NearCopies& copies_;
  std::mutex& gate_;
  Trust& trust_;
  Ledger& ledger_;
  std::mutex mutex_;
  std::map<const void*, Instant> witnesses_;
};

}  // namespace mayfly::redis::detail
