#include "sync/roster.h"

namespace mayfly::detail {

void Roster::heavy_fence(const Thread* caller) const noexcept {
  const auto for_each_other = [&](auto visit) {
    for (Member* member = first(); member != nullptr; member = member->next_member) {
      if (&member->self != caller) visit(member->self);
    }
  };

  full_fence();
  bool all_fenced = true;
  for_each_other([&](Thread& thread) {
    if (!thread.watched.load(std::memory_order_relaxed))
      thread.watched.store(true, std::memory_order_relaxed);
    all_fenced &= thread.publishing.load() == Publishing::fenced;
  });
  if (!all_fenced) threads_.require_fences(for_each_other);
}

void Roster::hand_over(Keeper& keeper, FunctionRef<bool(std::uint64_t)> is_leaving) const noexcept {
  bool any = false;
  for_each_hazard([&](HazardSlot& slot, std::uint64_t name) {
    if (!is_leaving(name)) return;
    threads_.give_custody(slot, name, keeper);
    any = true;
  });
  if (!any) return;

  threads_.publish_custody();
  for (Member* member = first(); member != nullptr; member = member->next_member) {
    for (HazardSlot& slot : member->self.slots) slot.settle();
  }
}

}  // namespace mayfly::detail
