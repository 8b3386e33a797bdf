#include "near_tier.h"

#include <algorithm>
#include <string>

namespace mayfly::redis::detail {

void NearTier::vouch(const void* witness, Instant until) {
  if (!config_.tracking) return;
  const std::scoped_lock lock(mutex_);
  witnesses_[witness] = until;
  publish();
}

void NearTier::dismiss(const void* witness) {
  const std::scoped_lock lock(mutex_);
  witnesses_.erase(witness);
  publish();
}

void NearTier::publish() {
  Instant until = Instant::max();
  for (const auto& [witness, instant] : witnesses_) until = std::min(until, instant);
  trust_.hold_until(until.time_since_epoch().count());
}

void NearTier::invalidate(std::string_view key) {
  if (!key.starts_with(config_.prefix)) return;
  {
    const std::scoped_lock lock(gate_);
    copies_.drop(key.substr(config_.prefix.size()));
  }
  ledger_.count(&SharedStats::invalidations);
}

void NearTier::drop_all() { drop_in_distrust(copies_.drop_all); }

void NearTier::drop_if(const NearCopies::Filter& covers) {
  drop_in_distrust([&] {
    std::string full_key = config_.prefix;
    copies_.drop_if([&](std::string_view key) {
      return covers(full_key.replace(config_.prefix.size(), std::string::npos, key));
    });
  });
}

void NearTier::drop_in_distrust(const std::function<void()>& drop) {
  if (!config_.tracking) return;
  vouch(&drop, Instant());
  {
    const std::scoped_lock lock(gate_);
    try {
      drop();
    } catch (...) {  // from a user's key codec, which this does not need
      copies_.drop_all();
    }
  }
  dismiss(&drop);
}

}  // namespace mayfly::redis::detail
