#include "mayfly/detail/load/detached_load.h"

#include <utility>

#include "load/copied_key.h"
#include "load/landing.h"
#include "mayfly/detail/load/lead.h"
#include "ops/call.h"

namespace mayfly::detail {

DetachedLoad::DetachedLoad(Core& core, std::uint64_t hash, const Node& key)
    : lifeline_(Engine::of(core).lifeline),
      flights_(Engine::of(core).flights().shared_from_this()),
      key_(copy_of_key(Engine::of(core), key)),
      ticket_(core, hash, key_.node(), true) {
  ticket_.flight_.landing = std::make_shared<Landing>(ticket_.flight_.leader);
}

DetachedLoad::~DetachedLoad() {
  if (ticket_.leads()) fail(nullptr);
}

void DetachedLoad::begin(Core& core, std::uint64_t hash, const Node& key, Pin due,
                         std::unique_ptr<Receiver> receiver, Start start) {
  const Call call(core);
  const auto load = std::make_shared<DetachedLoad>(core, hash, key);
  Ticket& ticket = load->ticket_;
  ticket.decide(std::move(due));

  // Once started, the load may end on another thread, so nothing of the ticket is touched after that.
  const bool leads = ticket.leads();
  const std::shared_ptr<Landing> landing = ticket.joined_ ? ticket.joined_ : ticket.flight_.landing;
  const bool waits = ticket.joined_ || (leads && !ticket.is_refresh_);
  Answer at_once = std::move(ticket.answer_);
  Delivered delivered;
  if (waits) {
    const Fallback& old = ticket.fallback_;
    delivered =
        landing->add({std::exchange(receiver, nullptr), {old.value.share(), old.deadline, old.usable_until}});
  }
  if (leads) {
    ++call.local.self.errands;  // as for a blocking ticket
    if (const Failure failure = failure_of([&] { start(load); })) load->fail(*failure);
    --call.local.self.errands;
    landing->drop_leader();
  }
  if (receiver) delivered.to(*receiver, std::move(at_once));
  call.local.stale_hits.add(delivered.stale);
  call.local.listener_failures.add(delivered.thrown);
}

void DetachedLoad::answer(Core& core, FunctionRef<void()> receive) {
  const Call call(core);
  try {
    receive();
  } catch (...) {
    call.local.listener_failures.add();
  }
}

void DetachedLoad::end(FunctionRef<void()> with_cache, FunctionRef<Answer()> without_cache) noexcept {
  if (has_ended_.exchange(true)) return;
  Failure failure = failure_of([&] {
    if (const Lifeline::Visit visit(*lifeline_); visit) {
      const Call call(ticket_.core());
      ticket_.local_ = &call.local;
      attempt(ticket_, with_cache);
    } else {
      ticket_.answer_ = without_cache();
    }
  });
  if (failure) ticket_.answer_ = {.failure = std::move(failure)};
  ticket_.local_ = nullptr;
  if (ticket_.leads()) ticket_.land();

  // A Completion that its user keeps must keep no value alive.
  ticket_.release_refresh();
  ticket_.fallback_ = {};
  ticket_.answer_ = {};
  ticket_.flight_.landing.reset();
}

void DetachedLoad::finish(FunctionRef<void(const Hooks&, Ticket&)> deliver,
                          FunctionRef<void(Draft&, const Node&)> build_alone) noexcept {
  end([&] { deliver(*Engine::of(ticket_.core()).hooks, ticket_); },
      [&] {
        Draft draft(key_.map(), 0);
        build_alone(draft, *key_.node());
        return Answer{.value = draft.is_built ? draft.into_pin() : Pin()};
      });
}

void DetachedLoad::fail(const std::exception_ptr& error) noexcept {
  const Failure failure = make_failure(error ? error : std::make_exception_ptr(LoadAbandoned()));
  end([&] { ticket_.failed(failure); }, [&] { return Answer{.failure = failure}; });
}

}  // namespace mayfly::detail
