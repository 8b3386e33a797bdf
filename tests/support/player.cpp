#include "support/player.h"

#include <array>
#include <thread>

#include "support/violation.h"

namespace mayfly::test {

using Effect = Step::Effect;
using std::chrono::nanoseconds;

Moment Player::before() const { return {.order = ++board_->order, .time = board_->clock->now().count()}; }

Moment Player::after() const {
  const std::int64_t time = board_->clock->now().count();
  return {.order = ++board_->order, .time = time};
}

void Player::begin_call() {
  board_->interfere();
  start_ = before();
}

void Player::note(Step step) {
  step.start = start_;
  step.end = after();
  steps.push_back(step);
}

int Player::hold(Tokens::Handle handle) {
  const int id = id_of(handle);
  if (handle && dice_.below(3) == 0) held.push_back({.handle = std::move(handle), .id = id});
  return id;
}

void Player::drop_handles() {
  for (; !held.empty(); held.pop_back())
    require(id_of(held.back().handle) == held.back().id, "a handle lost its value");
}

int Player::some_key() { return dice_.below(dice_.below(5) == 0 ? board_->keys : board_->hot_keys); }

PutOptions Player::some_options() {
  return {.ttl = dice_.among<std::optional<Duration>>(
              {{}, {}, {}, nanoseconds(0), nanoseconds(1), nanoseconds(5)}),
          .bytes = dice_.among<std::size_t>({1, 1, 3, 8})};
}

Step Player::write_step(int key, int id, const PutOptions& options) const {
  const std::int64_t ttl = options.ttl ? options.ttl->nanos() : board_->ttl;
  if (ttl == 0) return {.key = key, .effect = Effect::erase};
  return {.key = key, .effect = options.keep_ttl ? Effect::update : Effect::store, .value = id, .ttl = ttl};
}

void Player::call_at_random() {
  begin_call();
  // Each is listed as often as it should run, against the others.
  (this->*dice_.among({&Player::get,      &Player::get,        &Player::get,           &Player::get,
                       &Player::get_many, &Player::look,       &Player::put,           &Player::put,
                       &Player::put,      &Player::compute,    &Player::put_if_absent, &Player::erase,
                       &Player::set_ttl,  &Player::load,       &Player::load,          &Player::load_many,
                       &Player::advance,  &Player::load_async, &Player::advance,       &Player::put_run,
                       &Player::maintain, &Player::erase_run,  &Player::drop_handles}))();
  require(cache().size() <= board_->most_entries, "size() passed max_entries");
  require(cache().bytes() <= board_->most_bytes, "bytes() passed max_bytes");
}

void Player::get() {
  const int key = some_key();
  ++reads;
  note({.key = key, .effect = Effect::read, .seen = hold(cache().get(key))});
}

void Player::get_many() {
  const std::array keys{some_key(), some_key()};
  std::vector<Tokens::Handle> handles = cache().get_many(keys);
  for (std::size_t at = 0; at < keys.size(); ++at, ++reads) {
    note({.key = keys[at], .effect = Effect::read, .seen = hold(std::move(handles[at]))});
  }
}

void Player::look() {
  const int key = some_key();
  if (dice_.below(2) == 0) {
    note({.key = key, .seen = hold(cache().peek(key))});
  } else if (const std::optional<nanoseconds> left = cache().remaining_ttl(key)) {
    note({.key = key, .effect = Effect::measure, .seen = Step::kPresent, .ttl = left->count()});
  } else {
    note({.key = key, .seen = kAbsent});
  }
}

void Player::put() {
  const int key = some_key();
  const PutOptions options = some_options();
  const Step step = write_step(key, next_id_, options);
  require(cache().put(key, Token(next_id_++), options) == (step.effect != Effect::erase), "put's answer");
  note(step);
}

void Player::put_many(int count) {
  for (int key = dice_.below(board_->keys); count-- != 0; key = (key + 1) % board_->keys) {
    begin_call();
    require(cache().put(key, Token(next_id_)), "a put that fits was refused");
    note(write_step(key, next_id_++, {}));
  }
}

void Player::put_if_absent() {
  Step step = write_step(some_key(), next_id_, {});
  step.seen = kAbsent;
  note(cache().put_if_absent(step.key, Token(next_id_++)) ? step
                                                          : Step{.key = step.key, .seen = Step::kPresent});
}

void Player::compute() {
  const int id = next_id_++;
  const bool erases = dice_.below(4) == 0;
  const PutOptions options{.ttl = nanoseconds(4), .keep_ttl = dice_.below(2) == 0};
  const int key = some_key();
  Step step = erases ? Step{.key = key, .effect = Effect::erase} : write_step(key, id, options);
  const auto update = [&](const Token* current) {
    step.seen = id_of(current);
    note({.key = key, .seen = step.seen});
    board_->interfere();
    return erases ? std::nullopt : std::optional(Token(id));
  };
  require(hold(cache().compute(key, update, options)) == step.value, "compute's answer");
  note(step);
}

void Player::erase() {
  const int key = some_key();
  const bool takes = dice_.below(2) == 0;
  const int seen = takes ? hold(cache().take(key)) : (cache().erase(key) ? Step::kPresent : kAbsent);
  note({.key = key, .effect = Effect::erase, .seen = seen});
}

void Player::erase_run() {
  for (int left = 12, key = dice_.below(board_->keys); left-- != 0; key = (key + 1) % board_->keys) {
    begin_call();
    note({.key = key, .effect = Effect::erase, .seen = cache().erase(key) ? Step::kPresent : kAbsent});
  }
}

void Player::set_ttl() {
  const int key = some_key();
  const auto ttl = dice_.among<std::int64_t>({1, 3, 20});
  note(cache().set_ttl(key, nanoseconds(ttl))
           ? Step{.key = key, .effect = Effect::set_ttl, .seen = Step::kPresent, .ttl = ttl}
           : Step{.key = key, .seen = kAbsent});
}

// Returns the number of the token to load.
int Player::note_load_start(int key) {
  note({.key = key, .effect = Effect::begin_load, .seen = kAbsent, .value = next_id_});
  return next_id_++;
}

void Player::note_answer(int key, int own_id, int answer) {
  require(own_id == kAbsent || answer == own_id, "a loading call did not get what it loaded");
  note({.key = key,
        .effect = own_id == kAbsent ? Effect::share : Effect::end_load,
        .value = answer,
        .ttl = board_->ttl});
  ++reads;
}

void Player::load() {
  const int key = some_key();
  int own_id = kAbsent;
  const auto loader = [&](int /*key*/) {
    own_id = note_load_start(key);
    begin_call();
    if (dice_.below(6) == 0) throw LoadFailed{failed_loads.emplace_back(own_id)};
    return Token(own_id);
  };
  int answer = kAbsent;
  try {
    answer = hold(cache().get_or_load(key, loader));
  } catch (const LoadFailed& failure) {
    answer = failure.id;
  }
  note_answer(key, own_id, answer);
}

void Player::load_many() {
  const int first = some_key();
  const std::array keys{first, (first + 1) % board_->keys};
  std::array own_ids{kAbsent, kAbsent};
  const Moment start = start_;
  Moment loaded;
  const auto loader = [&](const std::vector<int>& missing) {
    std::vector<Token> tokens;
    tokens.reserve(missing.size());
    for (const int key : missing) tokens.emplace_back(own_ids[key == first ? 0 : 1] = note_load_start(key));
    begin_call();
    loaded = start_;
    return tokens;
  };
  std::vector<Tokens::Handle> handles(keys.size());
  try {
    handles = cache().get_or_load_many(keys, loader);
  } catch (const LoadFailed&) {  // it joined another thread's load, and that failed
  }
  for (std::size_t at = 0; at < keys.size(); ++at) {
    start_ = own_ids[at] == kAbsent ? start : loaded;
    if (handles[at] || own_ids[at] != kAbsent) {
      note_answer(keys[at], own_ids[at], handles[at] ? hold(std::move(handles[at])) : own_ids[at]);
    } else {
      note({.key = keys[at], .effect = Effect::touch});
      ++reads;
    }
  }
}

void Player::load_async() {
  const int key = some_key();
  int own_id = kAbsent;
  std::optional<Completion<Token>> completion;
  const auto start = [&](int /*key*/, Completion<Token> given) {
    own_id = note_load_start(key);
    completion = std::move(given);
  };
  Tokens::Handle received;
  std::atomic<bool> has_received = false;
  cache().get_or_load_async(key, start, [&](Tokens::Handle handle, const std::exception_ptr& /*error*/) {
    received = std::move(handle);
    has_received = true;
  });
  if (completion) {
    begin_call();
    (*completion)(Token(own_id));
  }
  while (!has_received) std::this_thread::yield();
  if (received || completion) return note_answer(key, own_id, hold(std::move(received)));
  ++reads;
}

void Player::advance() { board_->clock->advance(nanoseconds(dice_.among({1, 1, 3}))); }

void Player::maintain() {
  const int choice = dice_.below(6);
  if (choice < 2) return visit_all(choice == 0);
  if (choice == 2) return clear();
  if (choice == 3 || !resizes_) return cache().cleanup();
  resize();
}

void Player::visit_all(bool erases) {
  begin_call();
  std::vector<int> seen(static_cast<std::size_t>(board_->keys), kAbsent);
  const auto is_unwanted = [&](int key, const Token& token) {
    require(std::exchange(seen.at(static_cast<std::size_t>(key)), token.id()) == kAbsent,
            "a key was listed twice");
    return token.id() % 3 != 0;
  };
  erases ? static_cast<void>(cache().erase_if(is_unwanted)) : cache().for_each(is_unwanted);
  for (int key = 0; const int id : seen) {
    if (erases) note({.key = key, .effect = Effect::void_load});
    note({.key = key, .seen = id});
    if (erases && id % 3 != 0) note({.key = key, .effect = Effect::erase_same, .value = id});
    ++key;
  }
}

void Player::clear() {
  cache().clear();
  for (int key = 0; key < board_->keys; ++key) {
    note({.key = key, .effect = Effect::void_load});
    note({.key = key, .effect = Effect::sweep});
  }
}

void Player::resize() {
  if (dice_.below(2) == 0) {
    const std::size_t limit = dice_.among<std::size_t>({2, board_->most_entries});
    cache().set_max_entries(limit);
    require(cache().size() <= limit, "size() is over a new limit");
  } else {
    const std::size_t limit = dice_.among<std::size_t>({8, board_->most_bytes});
    cache().set_max_bytes(limit);
    require(cache().bytes() <= limit, "bytes() is over a new limit");
  }
}

}  // namespace mayfly::test
