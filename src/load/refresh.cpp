#include "load/refresh.h"

#include <exception>
#include <memory>
#include <utility>

#include "load/refresh_pool.h"
#include "load/refresh_time.h"
#include "ops/call.h"

namespace mayfly::detail {

namespace {

// Its flight begins only when it runs, so no caller ever waits for a task that is still in a queue.
class Refresh {
 public:
  Refresh(Engine& engine, std::uint64_t hash, NodeNumber claimed)
      : engine_(engine),
        lifeline_(engine.lifeline),
        hash_(hash),
        claimed_(Pin::counted(*engine.nodes, claimed)) {}
  Refresh(const Refresh&) = delete;
  Refresh& operator=(const Refresh&) = delete;
  ~Refresh() { release_refresh(claimed_); }  // if the executor dropped it

  void run() noexcept {
    const Lifeline::Visit visit(*lifeline_);
    if (!visit || !claimed_) return;
    try {
      const Call call(engine_);
      if (engine_.is_closed.load()) return;
      Ticket ticket(engine_, hash_, std::move(claimed_));
      if (ticket.leads()) engine_.hooks->reload(ticket);
    } catch (...) {  // out of memory, or a comparison threw; a later hit tries again
    }
  }

 private:
  Engine& engine_;
  std::shared_ptr<Lifeline> lifeline_;
  std::uint64_t hash_;
  Pin claimed_;
};

}  // namespace

void refresh_in_background(Engine& engine, Local& local, std::uint64_t hash, NodeNumber claimed) noexcept {
  try {
    auto task = [refresh = std::make_shared<Refresh>(engine, hash, claimed)] { refresh->run(); };
    if (const Executor& executor = engine.settings.loading.executor) {
      executor(std::move(task));
    } else {
      RefreshPool::instance().submit(std::move(task));
    }
  } catch (...) {
    local.loads.add();
    local.load_failures.add();
    RefreshTime(engine.layout(), engine.ref(claimed)).back_off(engine.time.precise(), std::nullopt);
  }
}

void release_refresh(const Pin& claimed) noexcept {
  if (!claimed) return;
  const auto& arena = static_cast<const Arena&>(claimed.map());
  RefreshTime(arena.layout(), NodeRef(arena, claimed.number())).release();
}

bool wants_refresh(Core& core, NodeNumber hit, std::uint64_t hash) {
  Engine& engine = Engine::of(core);
  Local& local = engine.local();
  // A hit on an entry that can expire has just read the clock.
  const Nanos time = engine.time.manual() != nullptr ? engine.time.precise() : local.time.bounds.earliest;
  const RefreshTime refresh(engine.layout(), engine.ref(hit));
  if (!refresh.is_due(time)) [[likely]] {
    return false;
  }
  if (!engine.settings.loading.has_loader) {
    local.hit_is_counted = true;
    return true;
  }
  if (refresh.claim(time, false)) {
    const Call call(engine, local);
    refresh_in_background(engine, local, hash, hit);
  }
  return false;
}

}  // namespace mayfly::detail
