#include "tier/session.h"

#include <algorithm>

namespace mayfly::redis::detail {

Session::Session(const Config& settings, const NearCopies& copies, std::mutex& near_gate, Trust& trust)
    : config(settings),
      near(config, copies, near_gate, trust, ledger),
      topology(config, near, ledger, [this] { debts.pay_soon(); }),
      debts(config, topology, ledger),
      leases(config, topology) {}

// The links go first, which ends whatever call the other threads are in.
void Session::stop() {
  topology.stop();
  debts.stop();
  leases.stop();
}

void Session::run(std::span<Call> calls, Instant first_deadline) {
  constexpr std::size_t kBatch = 2048;
  for (Instant until = first_deadline; !calls.empty(); until = deadline()) {
    const std::span<Call> batch = calls.first(std::min(calls.size(), kBatch));
    calls = calls.subspan(batch.size());
    debts.clear_the_way(batch, until);
    dispatch(topology, batch, until);
    if (calls.empty() || Clock::now() >= until) return;
  }
}

}  // namespace mayfly::redis::detail
