// get_or_load.
#pragma once

#include <cstdint>
#include <utility>

#include "mayfly/detail/load/lead.h"
#include "mayfly/detail/read.h"
#include "mayfly/handle.h"

namespace mayfly::detail {

template <class Types, class Loader>
[[gnu::noinline]] auto load(const Types& types, Core& core, typename Types::KeyView key, Loader& loader,
                            const LoadOptions& options, std::uint64_t hash, Claim due) {
  Pin due_hit(*core.nodes, due);
  const typename Types::Keyed keyed = keyed_for<Types>(key);
  Ticket ticket(core, hash, keyed, std::move(due_hit));
  if (ticket.leads()) lead(types, ticket, loader);
  return handle_to<Types>(ticket.take_answer(give_up_time(options)));
}

// Nothing of the hit has its address taken, so that it stays in registers as in `get`.
template <class Types, class Loader>
[[gnu::always_inline]] inline auto get_or_load(const Types& types, Core& core, typename Types::KeyView key,
                                               Loader& loader, const LoadOptions& options) {
  const std::uint64_t hash = types.hash_of(core, key);
  Pin hit = find<Access::load>(core, hash, types.matches(key));
  if (is_fresh(core, hit)) [[likely]] {
    return Types::handle({hit.map(), hit.detach()});
  }
  auto loaded = load(types, core, key, loader, options, hash, hit.detach());
  return loaded;
}

}  // namespace mayfly::detail
