#include "support/script.h"

#include <algorithm>
#include <map>
#include <vector>

#include "support/audit.h"
#include "support/model.h"
#include "support/token.h"
#include "support/violation.h"

namespace mayfly::test {
namespace {

// Spends a number on a series of choices.
class Choices {
 public:
  explicit Choices(unsigned number) : rest_(number) {}

  template <class Value>
  Value among(std::initializer_list<Value> values) {
    const auto count = static_cast<unsigned>(values.size());
    return std::data(values)[std::exchange(rest_, rest_ / count) % count];
  }

 private:
  unsigned rest_;
};

constexpr std::size_t kUnlimited = unbounded.value();

Model::Rules rules_from(Command command) {
  Choices choose((command[0] * 256U) + command[1]);
  return {.max_entries = choose.among<std::size_t>({kUnlimited, 1, 3, 10, 60}),
          .max_bytes = choose.among<std::size_t>({kUnlimited, 40, 500}),
          .ttl = choose.among<Model::Time>({Model::kForever, 5, 30}),
          .idle_ttl = choose.among<Model::Time>({Model::kForever, Model::kForever, 3, 12}),
          .is_lru = choose.among({true, false}),
          .soft_limit = choose.among({1.0, 1.0, 0.5})};
}

class ScriptRunner {
 public:
  explicit ScriptRunner(Command setup) : ScriptRunner(setup, Choices(setup[2])) {}

  void run(Command command) {
    // Each is listed as often as it should run, against the others.
    static constexpr std::array kCalls{
        &ScriptRunner::get,     &ScriptRunner::get,     &ScriptRunner::get,
        &ScriptRunner::put,     &ScriptRunner::put,     &ScriptRunner::put,
        &ScriptRunner::advance, &ScriptRunner::advance, &ScriptRunner::put_if_absent,
        &ScriptRunner::look,    &ScriptRunner::compute, &ScriptRunner::load,
        &ScriptRunner::erase,   &ScriptRunner::set_ttl, &ScriptRunner::put_run,
        &ScriptRunner::maintain};
    key_ = command[1] % keys_;
    choose_ = Choices((command[2] * 256U) + command[3]);
    (this->*kCalls[command[0] % kCalls.size()])();
    model_.end_call();
    require(cache_.size() <= model_.rules().max_entries && cache_.bytes() <= model_.rules().max_bytes,
            "a limit was exceeded");
  }

  void finish() {
    require_none(audit(cache_));
    for_each();
    cleanup();
    model_.end_call();
  }

 private:
  ScriptRunner(Command setup, Choices choose)
      : model_(rules_from(setup)),
        keys_(choose.among({4, 16, 128})),
        cache_(options(setup[3]), CoarseHash{choose.among({1000, 1000, 3})}) {}

  Tokens::Options options(std::uint64_t seed) {
    const Model::Rules& rules = model_.rules();
    return {
        .max_entries = rules.max_entries,
        .max_bytes = rules.max_bytes,
        .ttl = std::chrono::nanoseconds(rules.ttl),
        .idle_ttl = std::chrono::nanoseconds(rules.idle_ttl),
        .eviction = rules.is_lru ? Eviction::lru : Eviction::adaptive,
        .soft_limit = rules.soft_limit,
        .weigher = [](int key, const Token& /*token*/) { return weight_of(key); },
        .on_removal = [this](int, const Token& token, RemovalCause cause) { model_.hear(token.id(), cause); },
        .clock = clock_,
        .background_cleanup = false,
        .seed = seed};
  }

  static std::size_t weight_of(int key) { return static_cast<std::size_t>(key % 8); }

  std::optional<Duration> some_span() {
    const auto span = choose_.among<Model::Time>({-2, -2, -2, -2, -2, -1, 0, 1, 4, 20, Model::kForever});
    return span == -2 ? std::nullopt : std::optional<Duration>(std::chrono::nanoseconds(span));
  }

  PutOptions some_options() {
    return {.ttl = some_span(),
            .idle_ttl = some_span(),
            .bytes = choose_.among<std::optional<std::size_t>>({{}, {}, {}, 0, 15, 40, 501}),
            .keep_ttl = choose_.among({false, false, true}),
            .ttl_is_cap = choose_.among({false, false, true})};
  }

  bool model_put(PutOptions options) {
    options.bytes = options.bytes.value_or(weight_of(key_));
    return model_.put(key_, last_id_, options);
  }

  [[nodiscard]] int expected_id() const {
    const Model::Entry* const entry = model_.find(key_);
    return entry != nullptr ? entry->id : kAbsent;
  }

  void get() {
    Tokens::Handle handle = cache_.get(key_);
    const int id = id_of(handle);
    require(id == model_.get(key_), "get");
    if (handle && choose_.among({false, true})) held_.emplace(id, std::move(handle));
  }

  void look() {
    require(id_of(cache_.peek(key_)) == expected_id(), "peek");
    const Model::Entry* const entry = model_.find(key_);
    require(cache_.contains(key_) == (entry != nullptr), "contains");
    std::optional<std::chrono::nanoseconds> left;
    if (entry != nullptr)
      left.emplace(entry->deadline - (entry->deadline == Model::kForever ? 0 : model_.now()));
    require(cache_.remaining_ttl(key_) == left, "remaining_ttl");
  }

  void put() {
    const PutOptions options = some_options();
    const bool is_stored = cache_.put(key_, Token(++last_id_), options);
    require(is_stored == model_put(options), "put");
  }

  void put_run() {
    for (int left = choose_.among({1, 1, 5, 40}); left != 0; --left, key_ = (key_ + 1) % keys_) {
      const bool is_stored = cache_.put(key_, Token(++last_id_));
      require(is_stored == model_put({}), "put with defaults");
    }
  }

  void put_if_absent() {
    const PutOptions options = some_options();
    const bool is_stored = cache_.put_if_absent(key_, Token(++last_id_), options);
    require(is_stored == (expected_id() == kAbsent && model_put(options)), "put_if_absent");
  }

  void compute() {
    const bool erases = choose_.among({false, false, true});
    const PutOptions options = some_options();
    const auto update = [&](const Token* current) {
      require(id_of(current) == expected_id(), "compute's argument");
      return erases ? std::nullopt : std::optional(Token(++last_id_));
    };
    const int result = id_of(cache_.compute(key_, update, options));
    if (erases) model_.erase(key_);
    require(result == (!erases && model_put(options) ? last_id_ : kAbsent), "compute");
  }

  void load() {
    const int result = id_of(cache_.get_or_load(key_, [&](int /*key*/) { return Token(++last_id_); }));
    const int cached = model_.get(key_);
    if (cached == kAbsent) model_put({});
    require(result == (cached == kAbsent ? last_id_ : cached), "get_or_load");
  }

  void erase() {
    if (choose_.among({false, true})) {
      require(cache_.erase(key_) == (expected_id() != kAbsent), "erase");
    } else {
      require(id_of(cache_.take(key_)) == expected_id(), "take");
    }
    model_.erase(key_);
  }

  void set_ttl() {
    const Duration ttl = some_span().value_or(std::chrono::nanoseconds(8));
    const bool was_live = cache_.set_ttl(key_, ttl);
    require(was_live == model_.set_ttl(key_, ttl.nanos()), "set_ttl");
  }

  void advance() {
    const auto span = choose_.among<Model::Time>({1, 1, 1, 2, 7});
    clock_->advance(std::chrono::nanoseconds(span));
    model_.advance(span);
  }

  void maintain() {
    (this->*choose_.among({&ScriptRunner::for_each, &ScriptRunner::erase_many, &ScriptRunner::cleanup,
                           &ScriptRunner::resize}))();
    require_none(audit(cache_));
  }

  void for_each() {
    std::multimap<int, int> listed;
    std::multimap<int, int> expected;
    cache_.for_each([&](int key, const Token& token) { listed.emplace(key, token.id()); });
    for (const Model::Entry& entry : model_.entries()) expected.emplace(entry.key, entry.id);
    require(listed == expected, "for_each");
  }

  void erase_many() {
    const int step = choose_.among({1, 2, 3});
    std::size_t erased = model_.entries().size();
    if (step == 1) {
      cache_.clear();
    } else {
      erased = cache_.erase_if([&](int key, const Token& /*token*/) { return key % step == 0; });
    }
    for (int key = 0; key < keys_; key += step) erased -= model_.erase(key) ? 1U : 0U;
    require(erased == 0, "erase_if");
  }

  void resize() {
    const auto limit = choose_.among<std::size_t>({kUnlimited, kUnlimited, 0, 2, 20, 100});
    if (choose_.among({true, false})) {
      cache_.set_max_entries(limit);
      model_.resize(limit, model_.rules().max_bytes);
    } else {
      cache_.set_max_bytes(limit);
      model_.resize(model_.rules().max_entries, limit);
    }
  }

  void cleanup() {
    cache_.cleanup();
    model_.cleanup();
    for (const auto& [id, handle] : held_) require(id_of(handle) == id, "a handle lost its value");
    held_.clear();
    require(cache_.size() == model_.entries().size(), "size");
    require(cache_.bytes() == model_.bytes(), "bytes");
    require(Token::alive() == cache_.size(), "a removed value outlived cleanup()");
    const auto counts = [](const Stats& of) {
      return std::array{of.hits, of.misses, of.puts, of.evicted, of.expired};
    };
    require(counts(cache_.stats()) == counts(model_.stats()), "stats");
  }

  Model model_;
  const int keys_;
  const std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>();
  std::multimap<int, Tokens::Handle> held_;
  Tokens cache_;
  int last_id_ = 0;
  int key_ = 0;  // these two belong to the current command
  Choices choose_{0};
};

}  // namespace

std::string run_script(std::span<const Command> script) {
  if (script.empty()) return "";
  std::size_t done = 1;
  const std::string violation = violation_in([&] {
    {
      ScriptRunner runner(script[0]);
      for (; done < script.size(); ++done) runner.run(script[done]);
      runner.finish();
    }
    require(Token::alive() == 0, "a value outlived the cache");
  });
  return violation.empty() ? "" : "command " + std::to_string(done) + ": " + violation;
}

}  // namespace mayfly::test
