#include "load/refresh.h"

#include <memory>
#include <utility>

#include "load/copied_key.h"
#include "load/refresh_pool.h"
#include "ops/call.h"
#include "ops/read.h"

namespace mayfly::detail {

namespace {

void back_off(const Engine& engine, const Pin& claimed) {
  refresh_time_of(claimed).back_off(engine.time.precise(), std::nullopt);
}

// A task in an executor's queue. Its flight begins only when it runs, so no caller ever waits for the queue,
// and until then it keeps no value alive.
class Refresh {
 public:
  Refresh(Engine& engine, std::uint64_t hash, const Pin& claimed)
      : engine_(engine),
        lifeline_(engine.lifeline),
        hash_(hash),
        key_(copy_of_key(engine, *claimed.node())),
        number_(claimed.number()) {}
  Refresh(const Refresh&) = delete;
  Refresh& operator=(const Refresh&) = delete;
  ~Refresh() {  // if the executor dropped it
    use_claim([&](const Pin& claimed) { back_off(engine_, claimed); });
  }

  void run() noexcept {
    use_claim([&](const Pin& claimed) {
      const Call call(engine_);
      Ticket ticket(engine_, hash_, claimed);
      if (ticket.leads()) engine_.hooks->reload(ticket);
    });
  }

 private:
  // Once at most, and only if the cache and the entry are still there.
  void use_claim(FunctionRef<void(const Pin&)> use) noexcept {
    if (number_ == kNoNode) return;
    const NodeNumber number = std::exchange(number_, kNoNode);
    const Lifeline::Visit visit(*lifeline_);
    if (!visit || engine_.is_closed.load()) return;
    try {
      const SameKey same_key{.hooks = *engine_.hooks, .node = *key_.node()};
      const Pin entry =
          look_up(engine_, engine_.local(), {.hash = hash_, .matches = same_key}, Access::peek).pin.share();
      // A newer entry may have the same number, but then it is unclaimed or needs the refresh too.
      if (entry.number() == number && refresh_time_of(entry).is_claimed()) use(entry);
    } catch (...) {  // out of memory, or a comparison threw; at worst the entry expires unrefreshed
    }
  }

  Engine& engine_;
  std::shared_ptr<Lifeline> lifeline_;
  std::uint64_t hash_;
  Pin key_;
  NodeNumber number_;
};

}  // namespace

void refresh_in_background(Engine& engine, Local& local, std::uint64_t hash, const Pin& claimed) noexcept {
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
    if (refresh_time_of(claimed).is_claimed()) back_off(engine, claimed);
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
