// Wing and Gong's search, key by key: try each step that may come next, and back out of dead ends.

#include "support/history.h"

#include <algorithm>
#include <array>
#include <map>

namespace mayfly::test {
namespace {

using Effect = Step::Effect;

// A deadline, which is known only within bounds if the clock moved during the call that set it.
struct Window {
  static Window of(const Step& step, std::int64_t span) {
    return {detail::after(step.start.time, span), detail::after(step.end.time, span)};
  }
  friend auto operator<=>(const Window&, const Window&) = default;

  std::int64_t earliest = 0;
  std::int64_t latest = 0;
};

struct KeyState {
  [[nodiscard]] Window deadline() const {
    return {std::min(age.earliest, idle.earliest), std::min(age.latest, idle.latest)};
  }
  friend auto operator<=>(const KeyState&, const KeyState&) = default;

  int value = kAbsent;
  int loading = kAbsent;  // the load that may still be stored or joined
  Window age = {};
  Window idle = {};
};

bool voids_loads(const Step& step) {
  // A put_if_absent that had to wait for room may void a load, and then find a value after all.
  if (step.effect == Effect::none) return step.seen == Step::kPresent;
  return step.effect == Effect::store || step.effect == Effect::update || step.effect == Effect::erase ||
         step.effect == Effect::set_ttl || step.effect == Effect::void_load ||
         step.effect == Effect::erase_same;
}

bool overlap(const Step& step, const Step& first, const Step& last) {
  return step.start.order < last.end.order && step.end.order > first.start.order;
}

class Search {
 public:
  using Lanes = std::vector<std::vector<Step>>;

  Search(const History& history, const Lanes& lanes)
      : history_(history), lanes_(lanes), done_(lanes.size()) {}

  bool completes(const KeyState& state) {
    if (!tried_.emplace(done_, state).second) return false;
    std::uint64_t first_end = UINT64_MAX;
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      if (const Step* step = next_in(lane)) first_end = std::min(first_end, step->end.order);
    }
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      const Step* const step = next_in(lane);
      if (step == nullptr || step->start.order > first_end) continue;
      ++done_[lane];
      if (completes_with(*step, state) ||
          (may_vanish(state, *step) && completes_with(*step, {.loading = state.loading}))) {
        return true;
      }
      --done_[lane];
    }
    return first_end == UINT64_MAX;
  }

 private:
  [[nodiscard]] const Step* next_in(std::size_t lane) const {
    return done_[lane] < lanes_[lane].size() ? &lanes_[lane][done_[lane]] : nullptr;
  }

  [[nodiscard]] bool may_vanish(const KeyState& state, const Step& step) const {
    return state.value != kAbsent &&
           (step.end.time >= state.deadline().earliest || history_.evicted.contains(state.value));
  }

  static bool shows(const KeyState& state, const Step& step, int seen) {
    if (seen == Step::kUnseen) return true;
    if (state.value == kAbsent) return seen == kAbsent;
    return (seen == state.value || seen == Step::kPresent) && step.start.time < state.deadline().latest;
  }

  bool completes_with(const Step& step, KeyState state) {
    return shows(state, step, step.seen) && apply(step, state) && completes(state);
  }

  void renew(const Step& step, KeyState& state, bool surely) const {
    if (state.value == kAbsent) return;
    const Window idle = Window::of(step, history_.idle_ttl);
    if (surely) state.idle.earliest = std::max(state.idle.earliest, idle.earliest);
    state.idle.latest = std::max(state.idle.latest, idle.latest);
    state.age.earliest = std::min(state.age.earliest, Window::of(step, history_.ttl_after_read).earliest);
  }

  void store(const Step& step, KeyState& state, int value) const {
    state = {.value = value, .age = Window::of(step, step.ttl), .idle = Window::of(step, history_.idle_ttl)};
  }

  // A load that was not stored needs a write to blame.
  [[nodiscard]] bool overlaps_a_write(const Step& end_of_load) const {
    const Step& begin = *std::ranges::find_if(lanes_[lane_of(end_of_load)], [&](const Step& step) {
      return step.effect == Effect::begin_load && step.value == end_of_load.value;
    });
    return std::ranges::any_of(lanes_, [&](const std::vector<Step>& lane) {
      return std::ranges::any_of(lane, [&](const Step& step) {
        // A value that comes and goes between the miss and the loader also voids the load.
        if (step.effect == Effect::end_load && history_.stored.contains(step.value))
          return overlap(step, begin, begin);
        return voids_loads(step) && overlap(step, begin, end_of_load);
      });
    });
  }

  [[nodiscard]] std::size_t lane_of(const Step& current) const {
    std::size_t lane = 0;
    while (done_[lane] == 0 || &lanes_[lane][done_[lane] - 1] != &current) ++lane;
    return lane;
  }

  bool end_load(const Step& step, KeyState& state) const {
    const bool is_current = state.loading == step.value;
    if (is_current) state.loading = kAbsent;
    if (!history_.stored.contains(step.value))
      return history_.failed.contains(step.value) || overlaps_a_write(step);
    store(step, state, step.value);
    return is_current;
  }

  // False if the step cannot happen in this state.
  bool apply(const Step& step, KeyState& state) const {
    const KeyState before = state;
    switch (step.effect) {
      case Effect::none:
        break;
      case Effect::read:
      case Effect::touch:
        renew(step, state, step.effect == Effect::read);
        break;
      case Effect::store:
      case Effect::update:
        store(step, state, step.value);
        if (step.effect == Effect::update && before.value != kAbsent) state.age = before.age;
        break;
      case Effect::erase:
        state = {};
        break;
      case Effect::set_ttl:
        store(step, state, state.value);
        break;
      case Effect::measure:
        return Window::of(step, step.ttl).earliest <= state.deadline().latest &&
               Window::of(step, step.ttl).latest >= state.deadline().earliest;
      case Effect::void_load:
        state.loading = kAbsent;
        break;
      case Effect::sweep:
        state = {.loading = state.loading};
        break;
      case Effect::erase_same:
        if (state.value == step.value) state = {};
        break;
      case Effect::begin_load:
        state.loading = step.value;
        break;
      case Effect::end_load:
        return end_load(step, state);
      case Effect::share:
        renew(step, state, false);
        return state.loading == step.value || shows(before, step, step.value);
    }
    return true;
  }

  const History& history_;
  const Lanes& lanes_;
  std::vector<std::size_t> done_;
  std::set<std::pair<std::vector<std::size_t>, KeyState>> tried_;
};

std::string describe(const History& history, const Step& step) {
  constexpr std::array kEffects{"look",       "read",       "touch",    "store",     "update",
                                "erase",      "set_ttl",    "measure",  "void_load", "sweep",
                                "erase_same", "begin_load", "end_load", "share"};
  const auto text = [](Moment moment) {
    return std::to_string(moment.order) + '@' + std::to_string(moment.time);
  };
  std::string line =
      text(step.start) + ".." + text(step.end) + ' ' + kEffects.at(static_cast<std::size_t>(step.effect));
  if (step.value != kAbsent) line += " #" + std::to_string(step.value);
  if (step.ttl != detail::kNever) line += " ttl " + std::to_string(step.ttl);
  if (step.seen > 0) line += " saw #" + std::to_string(step.seen);
  if (step.seen == kAbsent) line += " saw none";
  if (step.seen == Step::kPresent) line += " saw some";
  if (history.evicted.contains(step.value)) line += " (evicted)";
  if (step.effect == Effect::end_load && !history.stored.contains(step.value)) line += " (not stored)";
  return line;
}

}  // namespace

std::string check_history(const History& history) {
  std::map<int, Search::Lanes> keys;
  for (std::size_t thread = 0; thread < history.threads.size(); ++thread) {
    for (const Step& step : history.threads[thread]) {
      keys.try_emplace(step.key, history.threads.size()).first->second[thread].push_back(step);
    }
  }
  for (const auto& [key, lanes] : keys) {
    if (Search(history, lanes).completes({})) continue;
    std::string report = "no order explains key " + std::to_string(key) + " (idle_ttl " +
                         std::to_string(history.idle_ttl) + "; each call runs from order@time to order@time)";
    for (std::size_t thread = 0; thread < lanes.size(); ++thread) {
      for (const Step& step : lanes[thread])
        report += "\n  thread " + std::to_string(thread) + ": " + describe(history, step);
    }
    return report;
  }
  return "";
}

}  // namespace mayfly::test
