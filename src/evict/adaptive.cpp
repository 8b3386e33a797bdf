#include "evict/adaptive.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace mayfly::detail {
namespace {

// Entries looked at for each victim.
constexpr unsigned kCarefulShare = 16;
constexpr unsigned kHastyShare = 4;
// Entries whose deadline is read, for each victim, when deadlines are near.
constexpr unsigned kFinalists = 4;

}  // namespace

void Adaptive::find_candidates(Hand& hand, Holding holding, Now& now) noexcept {
  if (!learner_.is_evicting()) hand.notes.due_at = 0;

  // "Soon" is within about one turnover. Reading deadlines is slow, so wait until a victim had one that near.
  const Nanos soonest = std::exchange(hand.soonest_deadline, kNever);
  const Nanos soon = soonest == kNever ? 0 : now.earliest() - learner_.last_turnover();
  const bool deadlines_are_near = soon > 0 && soonest - now.earliest() < soon;
  const unsigned usual_share = learner_.choice_matters() ? kCarefulShare : kHastyShare;
  const unsigned share = deadlines_are_near ? kCarefulShare / kFinalists : usual_share;

  Scale scale;
  learner_.copy_ranks(scale.cell_ranks);
  scale.per_byte = room_.bytes.is_limited() && room_.entries.has_room(1);
  std::uint32_t searched = 0;
  do {
    Window window(core_.index, hand.position);
    scale.now = learner_.now();
    const Cut cut = window.cut(scale, share);
    // An entry used in a later tick would have looked the oldest of all.
    if (learner_.now() != scale.now) return;
    hand.waiting = static_cast<std::uint32_t>(window.collect(cut, hand.roll(), hand.candidates));
    searched += Window::kChains;
  } while (hand.waiting == 0 && searched < core_.index.extent().buckets());

  for (const Candidate& candidate : std::span(hand.candidates).first(hand.waiting)) {
    __builtin_prefetch(arena_.node(candidate.number), 1);
  }
  if (deadlines_are_near) prefer_expiring(hand, holding, now.earliest(), soon);
}

// An entry with half of `soon` left to live is worth half as much: its next miss is coming anyway.
void Adaptive::prefer_expiring(Hand& hand, Holding holding, Nanos now, Nanos soon) const noexcept {
  const std::span finalists = std::span(hand.candidates).first(hand.waiting);
  for (Candidate& finalist : finalists) {
    Victim locked;
    if (!claim(finalist, holding, locked)) {
      finalist.rank = kEmptySlotRank;
      continue;
    }
    const Nanos deadline = deadline_of(*arena_.node(finalist.number));
    hand.soonest_deadline = std::min(hand.soonest_deadline, deadline);
    const Nanos left = std::clamp<Nanos>(deadline - now, 1, soon);
    const float loss = kRanksPerOctave * std::log2(static_cast<float>(soon) / static_cast<float>(left));
    finalist.rank = static_cast<Rank>(std::max(0.0F, static_cast<float>(finalist.rank) - loss));
  }
  hand.waiting = (hand.waiting + kFinalists - 1) / kFinalists;
  const std::uint32_t shuffle = hand.roll() | 1U;  // for ties
  std::ranges::nth_element(
      finalists, finalists.begin() + hand.waiting, {}, [shuffle](const Candidate& finalist) {
        return std::pair(finalist.rank, static_cast<std::uint16_t>(finalist.number * shuffle));
      });
}

}  // namespace mayfly::detail
