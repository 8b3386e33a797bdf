// The calls that change one key's entry without a new value.
#include "ops/erase.h"

#include "ops/read.h"
#include "ops/remove.h"
#include "ops/sweep.h"
#include "ops/write.h"

namespace mayfly::detail {

namespace {

// A key with its chain locked.
class LockedKey {
 public:
  LockedKey(const Call& call, const Probe& probe)
      : engine_(call.engine),
        local_(call.local),
        probe_(probe),
        pass_(engine_.gate, local_),
        credit_(engine_.room, local_.bytes),
        now_(engine_.time, local_.time) {
    if (engine_.has_ended) return;
    keep_table_in_step(engine_, local_);
    chain_ = Chain::lock_home(engine_.index, probe.hash);
    slot_ = find_locked(engine_, chain_, probe.hash, probe.matches);
    has_expired_ = slot_ && engine_.lifetimes.has_expired(slot_.ref, now_);
  }

  [[nodiscard]] NodeNumber number() const { return slot_.ref.number; }
  [[nodiscard]] NodeNumber live_value() const {
    return slot_ && !has_expired_ && slot_.ref.has_value() ? slot_.ref.number : kNoNode;
  }
  [[nodiscard]] Pin pin() const { return pin_locked(engine_, local_, slot_.ref); }

  void erase(RemovalCause if_live) {
    begin_write();
    if (!slot_) return;
    const RemovalCause cause = has_expired_ ? RemovalCause::expired : if_live;
    credit_.entry_left(remove(engine_, local_, chain_, slot_.position, slot_.ref, cause));
    make_write_visible();
  }

  void set_ttl(Nanos ttl) {
    begin_write();
    file_deadline(engine_, local_, chain_, engine_.lifetimes.reset(slot_.ref, ttl, now_));
  }

 private:
  void begin_write() {
    void_flight(engine_, probe_.hash, probe_.matches);
    local_.last_written = probe_.hash;
  }

  Engine& engine_;
  Local& local_;
  const Probe& probe_;
  const Pass pass_;
  Credit credit_;
  Now now_;
  Chain chain_;
  Slot slot_;
  bool has_expired_ = false;
};

}  // namespace

bool erase(Core& core, const Probe& probe, Pin* taken) {
  const Call call(core);
  LockedKey key(call, probe);
  const bool was_live = key.live_value() != kNoNode;
  if (was_live && taken != nullptr) *taken = key.pin();
  key.erase(RemovalCause::erased);
  return was_live;
}

bool erase_if_unchanged(Core& core, const Probe& probe, NodeNumber expected) {
  const Call call(core);
  LockedKey key(call, probe);
  if (key.live_value() != expected) return false;
  key.erase(RemovalCause::erased);
  return true;
}

bool erase_node(const Call& call, const Probe& probe, NodeNumber number) {
  LockedKey key(call, probe);
  if (key.number() != number) return false;
  const bool was_live = key.live_value() != kNoNode;
  key.erase(RemovalCause::erased);
  return was_live;
}

bool set_ttl(Core& core, const Probe& probe, Duration ttl) {
  const Call call(core);
  LockedKey key(call, probe);
  if (key.live_value() == kNoNode) return false;
  if (ttl.nanos() > 0) {
    key.set_ttl(ttl.nanos());
  } else {
    key.erase(RemovalCause::expired);
  }
  return true;
}

}  // namespace mayfly::detail
