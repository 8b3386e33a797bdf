#include "support/round.h"

#include "mayfly/ttl/detail/maker.h"
#include "support/audit.h"
#include "support/player.h"
#include "support/threads.h"
#include "support/violation.h"

namespace mayfly::test {
namespace {

// A hit that shortens a lifetime takes the rarest path to the expiry hints.
struct ShortenedByReads {
  static constexpr std::chrono::nanoseconds kLeft{2};

  [[nodiscard]] Duration on_create(int /*key*/, const Token& /*token*/) const { return Duration::never(); }
  [[nodiscard]] Duration on_read(int /*key*/, const Token& /*token*/, std::chrono::nanoseconds left) const {
    return std::min(left, kLeft);
  }
};

class Round {
 public:
  Round(std::uint64_t seed, int calls, void (*interfere)()) : dice_(seed), calls_(calls) {
    board_.keys = dice_.among({2, 12, Player::kMostTokensInACall});
    board_.hot_keys = dice_.among({1, 2});
    board_.ttl = dice_.among<std::int64_t>({detail::kNever, 2, 8});
    board_.most_entries = dice_.among<std::size_t>({unbounded.value(), unbounded.value(), 2, 10});
    board_.most_bytes = dice_.among<std::size_t>({unbounded.value(), 1000, 1000, 12});
    board_.interfere = interfere;
    history_.idle_ttl = dice_.among<std::int64_t>({detail::kNever, detail::kNever, 3});

    // The first player fills the cache and reads it at the end. The others run at once in between.
    const int players = dice_.among({3, 4, 5});
    const int tokens_each = (calls + 1) * Player::kMostTokensInACall;
    board_.fates = std::vector<Board::Fate>(static_cast<std::size_t>(1 + (players * tokens_each)));
    for (int index = 0; index < players; ++index) {
      players_.emplace_back(board_, detail::mix(seed) + static_cast<unsigned>(index),
                            1 + (index * tokens_each), index == 1);
    }
    const Tokens::Options options = some_options(seed);
    board_.cache.emplace(options, CoarseHash{dice_.among({1000, 1000, 1, 4})});
  }

  void play() {
    Player& first = players_.front();
    first.put_many(dice_.among({0, board_.keys}));
    in_parallel_checked(players_.size() - 1, [&](std::size_t index) {
      for (int call = 0; call < calls_; ++call) players_[index + 1].call_at_random();
    });
    require_none(audit(*board_.cache));
    if (dice_.below(2) == 0) {
      for (Player& player : players_) player.drop_handles();
    }
    cleanup_and_count();
    end_cache_while_handles_drop();
    require_none(check_history(history_));
  }

  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t digest = 0;
    for (const Player& player : players_) {
      for (const Step& step : player.steps) digest = detail::mix(digest + step.end.order);
    }
    return digest;
  }

 private:
  Tokens::Options some_options(std::uint64_t seed) {
    Tokens::Options options{
        .max_entries = board_.most_entries,
        .max_bytes = board_.most_bytes,
        .ttl = std::chrono::nanoseconds(board_.ttl),
        .idle_ttl = std::chrono::nanoseconds(history_.idle_ttl),
        .eviction = dice_.among({Eviction::adaptive, Eviction::adaptive, Eviction::lru}),
        .weigher = [](int /*key*/, const Token& /*token*/) { return std::size_t{1}; },
        .on_removal = [this](int /*key*/, const Token& token, RemovalCause cause) { hear(token, cause); },
        .clock = board_.clock,
        .background_cleanup = dice_.among({true, false}),
        .seed = seed};
    if (dice_.below(4) == 0) {
      options.ttl_policy = ShortenedByReads{};
      history_.ttl_after_read = ShortenedByReads::kLeft.count();
    }
    if (dice_.below(5) == 0) options.soft_limit = 0.7;
    return options;
  }

  void hear(const Token& token, RemovalCause cause) {
    board_.interfere();
    Board::Fate& fate = board_.fates.at(static_cast<std::size_t>(token.id()));
    fate.removals.fetch_add(1, std::memory_order_relaxed);
    if (cause == RemovalCause::evicted) fate.was_evicted.store(true, std::memory_order_relaxed);
  }

  static void in_parallel_checked(std::size_t count, const std::function<void(std::size_t)>& work) {
    std::vector<std::string> violations(count);
    in_parallel(static_cast<int>(count), [&](int thread) {
      const auto index = static_cast<std::size_t>(thread);
      violations[index] = violation_in([&] { work(index); });
    });
    for (const std::string& violation : violations) require_none(violation);
  }

  // Each stored value has now left once, or is still there.
  void cleanup_and_count() {
    Tokens& cache = *board_.cache;
    cache.cleanup();
    std::set<int> alive;
    cache.for_each([&](int /*key*/, const Token& token) { alive.insert(token.id()); });
    require(alive.size() == cache.size(), "cleanup() left an expired entry");
    for (int id = 0; const Board::Fate& fate : board_.fates) {
      const int ends = fate.removals + (alive.contains(id) ? 1 : 0);
      require(ends <= 1, "a value left twice");
      if (ends == 1) history_.stored.insert(id);
      if (fate.was_evicted) history_.evicted.insert(id);
      ++id;
    }

    players_.front().for_each();
    std::uint64_t reads = 0;
    for (const Player& player : players_) {
      reads += player.reads;
      history_.threads.push_back(player.steps);
      history_.failed.insert(player.failed_loads.begin(), player.failed_loads.end());
      for (const Player::Held& held : player.held) alive.insert(held.id);
    }
    require(Token::alive() == alive.size(), "the values alive are not those in the cache or in handles");
    const Stats stats = cache.stats();
    require(stats.puts == history_.stored.size(), "a stored value is gone, and was never announced");
    require(stats.evicted == history_.evicted.size(), "the count of evictions is wrong");
    require(stats.hits + stats.misses == reads, "the count of reads is wrong");
    require(stats.listener_failures == 0, "the listener was given a destroyed value");
  }

  void end_cache_while_handles_drop() {
    in_parallel_checked(2, [&](std::size_t role) {
      if (role == 0) return board_.cache.reset();
      for (Player& player : players_) player.drop_handles();
    });
    require(Token::alive() == 0, "a value outlived its cache and its handles");
  }

  Dice dice_;
  int calls_;
  Board board_;
  std::vector<Player> players_;
  History history_;
};

}  // namespace

RoundResult play_round(std::uint64_t seed, int calls_per_thread, void (*interfere)()) {
  Round round(seed, calls_per_thread, interfere);
  return {.violation = violation_in([&] { round.play(); }), .digest = round.digest()};
}

}  // namespace mayfly::test
