#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mayfly/detail/mix.h"
#include "support/history.h"
#include "support/token.h"

namespace mayfly::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(detail::mix(seed)) {}

  int below(int count) { return static_cast<int>(random_.next() % static_cast<unsigned>(count)); }
  template <class Value>
  Value among(std::initializer_list<Value> values) {
    return std::data(values)[below(static_cast<int>(values.size()))];
  }

 private:
  detail::Random random_;
};

// What the players of one round share.
struct Board {
  struct Fate {
    std::atomic<int> removals{0};
    std::atomic<bool> was_evicted{false};
  };

  int keys = 0;
  int hot_keys = 0;  // most calls go to the first few
  std::int64_t ttl = detail::kNever;
  std::size_t most_entries = 0;  // the limits are never raised above these
  std::size_t most_bytes = 0;
  void (*interfere)() = nullptr;

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::atomic<std::uint64_t> order{0};
  std::vector<Fate> fates = {};  // by token
  std::optional<Tokens> cache = {};
};

// One thread's random calls, and its record of them.
class Player {
 public:
  static constexpr int kMostTokensInACall = 40;

  struct Held {
    Tokens::Handle handle;
    int id;
  };

  // It numbers its tokens from `first_id`. Only one player may resize.
  Player(Board& board, std::uint64_t seed, int first_id, bool resizes)
      : board_(&board), dice_(seed), next_id_(first_id), resizes_(resizes) {}

  // These throw Violation.
  void call_at_random();
  void put_many(int count);
  void for_each() { visit_all(false); }
  void drop_handles();

  std::vector<Step> steps;
  std::vector<Held> held;
  std::vector<int> failed_loads;
  std::uint64_t reads = 0;  // that count as a hit or a miss

 private:
  struct LoadFailed {
    int id;
  };

  [[nodiscard]] Tokens& cache() const { return *board_->cache; }
  [[nodiscard]] Moment before() const;
  [[nodiscard]] Moment after() const;
  void begin_call();
  void note(Step step);
  int hold(Tokens::Handle handle);
  int some_key();
  PutOptions some_options();
  Step write_step(int key, int id, const PutOptions& options) const;
  int note_load_start(int key);
  void note_answer(int key, int own_id, int answer);

  void get();
  void get_many();
  void look();
  void put();
  void put_if_absent();
  void compute();
  void erase();
  void set_ttl();
  void load();
  void load_many();
  void load_async();
  void advance();
  void put_run() { put_many(dice_.among({3, 12})); }
  void erase_run();
  void maintain();
  void visit_all(bool erases);
  void clear();
  void resize();

  Board* board_;
  Dice dice_;
  int next_id_;
  bool resizes_;
  Moment start_;  // of the current call, or of its part after a loader
};

}  // namespace mayfly::test
