#include "evict/learner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace mayfly::detail {
namespace {

constexpr std::size_t kMostInsertionsPerVisit = 512;

// A lesson takes microseconds. A new cache has many, to learn fast, and they thin out as it ages.
constexpr std::uint64_t kLessonsPerAge = 64;
constexpr std::uint64_t kFewestInsertionsPerLesson = 8;
constexpr std::uint64_t kMostInsertionsPerLesson = 4096;

// Long enough for the first round of a loop to end.
constexpr std::uint32_t kTicksBeforeHaste = 3 * kTicksPerTurnover;

}  // namespace

Learner::Learner(Core& core) : clock_(core), census_(core.index) { publish(Ranker::first_ranks()); }

void Learner::copy_ranks(PerCell<Rank>& ranks) const {
#pragma GCC unroll 24
  for (std::size_t index = 0; index < ranks_.size(); ++index) {
    const std::uint64_t word = ranks_[index].load(std::memory_order_relaxed);
    std::memcpy(&ranks[index * sizeof(word)], &word, sizeof(word));
  }
}

void Learner::publish(const PerCell<Rank>& ranks) {
  const auto words = std::bit_cast<RankWords>(ranks);
  for (std::size_t index = 0; index < words.size(); ++index)
    ranks_[index].store(words[index], std::memory_order_relaxed);
}

void Learner::hand_in_returns(Notes& notes) noexcept {
  if (!mutex_.try_lock()) return;
  const Lock lock(mutex_, std::adopt_lock);
  take_returns(notes);
}

void Learner::take_returns(Notes& notes) {
  if (notes.returned == 0) return;
  for (unsigned cell = 0; cell < kCells; ++cell) returns_[cell] += notes.returns[cell];
  notes.returns = {};
  notes.returned = 0;
}

void Learner::hand_in(Notes& notes, std::size_t entries) {
  const std::uint32_t insertions = std::exchange(notes.insertions, 0);
  const std::uint32_t evictions = std::exchange(notes.evictions, 0);
  const std::uint32_t nominations = std::exchange(notes.nominations, 0);
  clock_.advance(insertions, entries);
  notes.due_at = static_cast<std::uint32_t>(std::min(clock_.tick_length(), kMostInsertionsPerVisit));

  if (!mutex_.try_lock()) return;
  const Lock lock(mutex_, std::adopt_lock);
  insertions_ += insertions;
  const float ticks = since_visit_.restart(clock_);
  if (evictions <= nominations + (insertions / 2)) census_.hold_back_overdue(clock_, ticks);
  const bool starts_evicting = evictions != 0 && !is_evicting();
  if (starts_evicting) {
    is_evicting_.store(true, std::memory_order_relaxed);
    evicting_since_ = now();
  }
  if (is_evicting()) ghosts_.fit(clock_.usual_entries());
  if (starts_evicting || is_lesson_due()) {
    take_returns(notes);
    give_lesson();
  }
}

bool Learner::is_lesson_due() const {
  return insertions_ - last_lesson_ >=
         std::clamp(insertions_ / kLessonsPerAge, kFewestInsertionsPerLesson, kMostInsertionsPerLesson);
}

void Learner::give_lesson() {
  if (ranker_ == nullptr) ranker_ = std::make_unique<Ranker>();
  PerCell<float> population{};
  census_.count(now(), population);
  ghosts_.count(now(), population);
  ranker_->observe(since_lesson_.restart(clock_), returns_, population);
  returns_ = {};
  last_lesson_ = insertions_;

  if (!is_evicting() || std::exchange(ranked_at_, now()) == now()) return;
  publish(ranker_->ranks());
  const bool matters = now() - evicting_since_ < kTicksBeforeHaste || ranker_->choice_matters();
  choice_matters_.store(matters, std::memory_order_relaxed);
  ghosts_.watch_a_sample(!matters);
}

void Learner::trim(std::size_t entries) noexcept {
  const Lock lock(mutex_);
  clock_.set_usual_entries(entries);
  if (ghosts_.bytes() > entries * Ghosts::kBytesPerEntry)
    ghosts_.fit(entries);  // shrinks, so allocates nothing
  if (entries == 0) is_evicting_.store(false, std::memory_order_relaxed);
}

}  // namespace mayfly::detail
