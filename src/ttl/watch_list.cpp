#include "ttl/watch_list.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ttl/sampling.h"

namespace mayfly::detail {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr unsigned kHighestLevel = 30;

// A key's hash, its class, and the low bits of the tick of its access. Zero is a free slot.
class Watch {
 public:
  explicit Watch(std::uint64_t word) : word_(word) {}
  Watch(std::uint32_t hash, std::size_t key_class, Tick start)
      : word_((std::uint64_t{hash} << 32U) | ((key_class + 1) << kTickBits) | (start & kTickMask)) {}

  [[nodiscard]] std::uint64_t word() const { return word_; }
  [[nodiscard]] bool is_free() const { return word_ == 0; }
  [[nodiscard]] std::uint32_t hash() const { return static_cast<std::uint32_t>(word_ >> 32U); }
  [[nodiscard]] std::size_t key_class() const { return (static_cast<std::uint32_t>(word_) >> kTickBits) - 1; }

  // Zero if the watch was begun by a thread whose clock is ahead.
  [[nodiscard]] Tick age(Tick now) const {
    const Tick age = (now - word_) & kTickMask;
    return age > kTickMask / 2 ? 0 : age;
  }

 private:
  static constexpr unsigned kTickBits = 28;
  static constexpr Tick kTickMask = (Tick{1} << kTickBits) - 1;

  std::uint64_t word_;
};

bool release(std::atomic<std::uint64_t>& slot, Watch watch) {
  std::uint64_t expected = watch.word();
  return slot.compare_exchange_strong(expected, 0, kRelaxed);
}

// Samples in a round. Keys seen once hold most of the memory and return least, so they need the most.
std::uint32_t quota(std::size_t key_class) { return key_class == 0 ? 512 : 128; }

}  // namespace

WatchList::WatchList(const learn::AgeBins& bins)
    : bins_(&bins), sets_(kSets), endings_(learn::kFrequencyClasses * bins.size()) {}

void WatchList::begin(std::uint32_t hash, std::size_t key_class, Tick now) {
  unsigned level = levels_[key_class].load(kRelaxed);
  if (!is_sampled(hash, now, level)) return;
  if (sampled_[key_class].fetch_add(1, kRelaxed) >= quota(key_class) && level < kHighestLevel &&
      levels_[key_class].compare_exchange_strong(level, level + 1, kRelaxed)) {
    sampled_[key_class].store(quota(key_class) / 2, kRelaxed);
  }
  begun_.fetch_add(1, kRelaxed);
  for (auto& slot : set_of(hash)) {
    std::uint64_t word = slot.load(kRelaxed);
    if (Watch(word).is_free() &&
        slot.compare_exchange_strong(word, Watch(hash, key_class, now).word(), kRelaxed)) {
      return;
    }
  }
}

void WatchList::end(std::uint32_t hash, Outcome outcome, Tick now) {
  for (auto& slot : set_of(hash)) {
    const Watch watch(slot.load(kRelaxed));
    if (watch.hash() != hash || watch.is_free() || !release(slot, watch)) continue;
    const Tick age = watch.age(now);
    Endings& endings = endings_[(watch.key_class() * bins_->size()) + bins_->index(age)];
    (outcome == Outcome::read && age < bins_->horizon() ? endings.reads : endings.overwrites)
        .fetch_add(1, kRelaxed);
  }
}

void WatchList::collect(Tick now, bool ends_round, std::span<Evidence, learn::kFrequencyClasses> classes) {
  // Giving up on watches at random biases nothing: each still counts for as long as it ran.
  constexpr std::size_t kCrowded = kSets * kWays * 5 / 8;
  constexpr unsigned kOneInEight = 3;
  const bool crowded = std::exchange(open_, 0) > kCrowded;
  begun_.store(0, kRelaxed);

  for (std::size_t key_class = 0; key_class < classes.size(); ++key_class) {
    Evidence& evidence = classes[key_class];
    collect_endings(key_class, evidence.finished);
    evidence.with_open = evidence.finished;
    if (ends_round) evidence.accesses += restart_sampling(key_class);
  }
  for (Set& set : sets_) {
    for (auto& slot : set) {
      const Watch watch(slot.load(kRelaxed));
      if (watch.is_free()) continue;
      Evidence& evidence = classes[watch.key_class()];
      const Tick age = watch.age(now);
      evidence.with_open.record_censored(age);
      const bool give_up =
          age >= bins_->horizon() || (crowded && is_sampled(~watch.hash(), now, kOneInEight));
      if (give_up && release(slot, watch)) {
        evidence.finished.record_censored(age);
      } else {
        ++open_;
      }
    }
  }
}

void WatchList::collect_endings(std::size_t key_class, learn::ReuseHistogram& finished) {
  const auto drain = [](std::atomic<std::uint32_t>& count) {
    return count.load(kRelaxed) == 0 ? 0 : count.exchange(0, kRelaxed);
  };
  for (std::size_t bin = 0; bin < bins_->size(); ++bin) {
    Endings& endings = endings_[(key_class * bins_->size()) + bin];
    const auto age = static_cast<Tick>(bins_->middle(bin));
    for (auto left = drain(endings.reads); left > 0; --left) finished.record_return(age);
    for (auto left = drain(endings.overwrites); left > 0; --left) finished.record_censored(age);
  }
}

// Returns the accesses that the last round's samples stand for.
float WatchList::restart_sampling(std::size_t key_class) {
  const std::uint32_t sampled = sampled_[key_class].exchange(0, kRelaxed);
  const unsigned level = levels_[key_class].load(kRelaxed);
  levels_[key_class].store(relaxed_level(level, sampled, quota(key_class)), kRelaxed);
  return std::ldexp(static_cast<float>(sampled), static_cast<int>(level));
}

}  // namespace mayfly::detail
