#include "load/refresh.h"

#include <memory>
#include <utility>

#include "load/refresh_pool.h"
#include "ops/call.h"

namespace mayfly::detail {

namespace {

// Its flight begins only when it runs, so no caller ever waits for a task that is still in a queue.
class Refresh {
 public:
  Refresh(Engine& engine, std::uint64_t hash, Pin claimed, Nanos time)
      : engine_(engine),
        lifeline_(engine.lifeline),
        hash_(hash),
        claimed_(std::move(claimed)),
        claimed_at_(time) {}
  Refresh(Refresh&&) = default;
  ~Refresh() {
    if (claimed_) refresh_time_of(claimed_).back_off(claimed_at_, std::nullopt);  // it never ran
  }

  void run() noexcept {
    const Lifeline::Visit visit(*lifeline_);
    if (!visit || !claimed_) return;
    try {
      const Call call(engine_);
      if (engine_.is_closed.load()) return;
      Ticket ticket(engine_, hash_, std::exchange(claimed_, {}));
      if (ticket.leads()) engine_.hooks->reload(ticket);
    } catch (...) {  // out of memory, or a comparison threw; a later hit tries again
    }
  }

 private:
  Engine& engine_;
  std::shared_ptr<Lifeline> lifeline_;
  std::uint64_t hash_;
  Pin claimed_;
  Nanos claimed_at_;
};

}  // namespace

void refresh_in_background(Engine& engine, Local& local, std::uint64_t hash, Pin claimed,
                           Nanos time) noexcept {
  try {
    Refresh unshared(engine, hash, std::move(claimed), time);  // backs off if the next line fails
    auto task = [refresh = std::make_shared<Refresh>(std::move(unshared))] { refresh->run(); };
    if (const Executor& executor = engine.settings.loading.executor) {
      executor(std::move(task));
    } else {
      RefreshPool::instance().submit(std::move(task));
    }
  } catch (...) {
    local.loads.add();
    local.load_failures.add();
  }
}

RefreshTime refresh_time_of(const Pin& entry) noexcept {
  const auto& arena = static_cast<const Arena&>(entry.map());
  return {arena.layout(), NodeRef(arena, entry.number())};
}

bool is_refresh_due(Core& core, NodeNumber hit) {
  Engine& engine = Engine::of(core);
  // A hit on an entry that can expire has just read the clock.
  const Nanos time =
      engine.time.manual() != nullptr ? engine.time.precise() : engine.local().time.bounds.earliest;
  return RefreshTime(engine.layout(), engine.ref(hit)).is_due(time);
}

}  // namespace mayfly::detail
