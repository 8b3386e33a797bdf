// Runs one series of calls again and again, failing a later allocation or callback each time.

#include <new>

#include "mayfly/ttl/detail/maker.h"
#include "proof/heap.h"
#include "support/fixture.h"

namespace mayfly::test {
namespace {

enum class Fault : std::uint8_t {
  allocation,
  every_later_allocation,
  hash,
  equality,
  copy,
  move,
  weigher,
  policy,
  listener,
  loader
};

struct Injected {};

// Fails one chance of one kind, on this thread, while it is armed.
struct Injector {
  bool strikes(Fault chance) {
    if (!is_armed || chance != (kind == Fault::every_later_allocation ? Fault::allocation : kind))
      return false;
    const bool is_due =
        chances_left-- == 0 || (has_struck_this_call && kind == Fault::every_later_allocation);
    has_struck_this_call |= is_due;
    return is_due;
  }

  Fault kind = Fault::allocation;
  int chances_left = 0;
  bool is_armed = false;
  bool has_struck_this_call = false;
};
thread_local Injector injector;

void risk(Fault chance) {
  if (injector.strikes(chance)) throw Injected();
}

// Owns memory, so that one which is never destroyed shows as a leak.
struct Fragile {
  Fragile(int its_number) : number(std::make_unique<int>(its_number)) {}
  Fragile(const Fragile& other) : Fragile(*other.number) { risk(Fault::copy); }
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  Fragile(Fragile&& other) : Fragile(*other.number) { risk(Fault::move); }
  Fragile& operator=(const Fragile&) = delete;
  ~Fragile() = default;

  bool operator==(const Fragile& other) const { return risk(Fault::equality), *number == *other.number; }

  std::unique_ptr<int> number;
};

struct FragileHash {
  std::size_t operator()(const Fragile& key) const {
    return risk(Fault::hash), *key.number < 20 ? 0U : static_cast<unsigned>(*key.number);
  }
};

struct FragilePolicy {
  [[nodiscard]] Duration on_create(const Fragile& /*key*/, const Fragile& /*value*/) const {
    return risk(Fault::policy), 10s;
  }
  [[nodiscard]] Duration on_read(const Fragile& key, const Fragile& value,
                                 std::chrono::nanoseconds /*left*/) const {
    return on_create(key, value);
  }
};

using Fragiles = Cache<Fragile, Fragile, FragileHash>;

class Trial {
 public:
  Trial(Eviction eviction, bool has_background) {
    const auto load = [](const Fragile& key) { return risk(Fault::loader), Loaded<Fragile>(key); };
    const Fragiles::Options options{
        .max_entries = 12,
        .max_bytes = 100,
        .ttl = 20s,
        .ttl_policy = FragilePolicy{},
        .eviction = eviction,
        .weigher = [](const Fragile&, const Fragile&) { return risk(Fault::weigher), std::size_t{2}; },
        .on_removal = [this](const Fragile&, const Fragile&,
                             RemovalCause) { ++removals_, risk(Fault::listener); },
        .clock = clock_,
        .background_cleanup = has_background,
        .seed = 1,
        .loader = load,
        .refresh_ahead = 0.5,
        .executor = [](const std::function<void()>& task) { task(); },
        .not_found_ttl = 5s};
    while (!cache_) attempt([&] { cache_.emplace(options); });
  }

  void run() {
    Fragiles& cache = *cache_;
    for (const int key : {1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 21, 22, 23, 1}) write(key, {});
    write(1, {.idle_ttl = 5s, .bytes = 85});
    write(1, {.keep_ttl = true});
    write(22, {.ttl = 0s});
    Fragiles::Handle held;
    attempt([&] { held = cache.get(1); });
    attempt([&] { cache.get_many({1, 23, 99}); });
    attempt([&] { cache.put_if_absent(2, 2); });
    attempt([&] { cache.compute(1, [](const Fragile*) { return Fragile(1); }); });
    attempt([&] { cache.set_ttl(2, 1s); });
    attempt([&] { cache.take(1); });
    load();
    attempt([&] { cache.for_each([&](const Fragile& key, const Fragile&) { cache.peek(key); }); });
    attempt([&] { cache.erase_if([](const Fragile& key, const Fragile&) { return *key.number % 4 == 0; }); });
    attempt([&] { cache.set_max_entries(3); });
    clock_->advance(20s);
    write(30, {});
    attempt([&] { cache.cleanup(); });
    attempt([&] { cache.clear(); });

    cache.clear();
    cache.cleanup();
    EXPECT_EQ(removals_, cache.stats().puts);
    EXPECT_EQ(*cache.get_or_load(31)->number, 31) << "a load was left in flight";
    cache.erase(31);
    attempt([&] { cache_.reset(); });
  }

 private:
  // False if `call` threw. Some faults have no caller to reach.
  template <class Call>
  bool attempt(Call call, bool is_reported = true) {
    injector.has_struck_this_call = false;
    injector.is_armed = true;
    bool has_thrown = true;
    try {
      call();
      has_thrown = false;
    } catch (const Injected&) {        // counted above
    } catch (const std::bad_alloc&) {  // likewise
    }
    injector.is_armed = false;
    const bool may_be_absorbed = injector.kind <= Fault::every_later_allocation || !is_reported;
    if (has_thrown || !may_be_absorbed) {
      EXPECT_EQ(has_thrown, injector.has_struck_this_call && injector.kind != Fault::listener);
    }
    if (cache_ && injector.has_struck_this_call) {
      EXPECT_EQ(audit(*cache_), "");
      EXPECT_LE(cache_->size(), 12U);
    }
    return !has_thrown;
  }

  int number_at(int key) {
    const Fragiles::Handle handle = cache_->peek(key);
    return handle ? *handle->number : kMiss;
  }

  // A write that throws leaves the key as it was.
  void write(int key, const PutOptions& options) {
    const int before = number_at(key);
    const Fragile value(++last_value_);
    bool is_stored = false;
    const bool has_returned = attempt([&] { is_stored = cache_->put(key, value, options); });
    EXPECT_EQ(number_at(key), !has_returned ? before : (is_stored ? last_value_ : kMiss));
  }

  void load() {
    Fragiles& cache = *cache_;
    attempt([&] { cache.get_or_load(31); });
    attempt([&] { cache.get_or_load(32, [](const Fragile&) { return std::optional<Fragile>(); }); });
    attempt([&] {
      cache.get_or_load_many({31, 33, 34},
                             [](const std::vector<Fragile>& keys) { return risk(Fault::loader), keys; });
    });
    int answers = 0;
    const auto start = [](const Fragile& key, const Completion<Fragile>& complete) {
      risk(Fault::loader), complete(key);
    };
    const auto receive = [&](Fragiles::Handle handle, const std::exception_ptr& error) {
      answers += static_cast<bool>(handle) != static_cast<bool>(error) ? 1 : 100;
    };
    const bool has_returned = attempt([&] { cache.get_or_load_async(35, start, receive); }, false);
    EXPECT_EQ(answers, has_returned ? 1 : 0);
    clock_->advance(6s);
    attempt([&] { cache.get_or_load(31); }, false);  // refreshes
  }

  const std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>();
  std::atomic<std::uint64_t> removals_ = 0;
  int last_value_ = 100;
  std::optional<Fragiles> cache_;
};

class Faults : public testing::TestWithParam<Fault> {
 protected:
  void SetUp() override {
    heap::must_fail = [] { return injector.strikes(Fault::allocation); };
  }
  void TearDown() override { heap::must_fail = nullptr; }
};

TEST_P(Faults, ReachTheCallerAndLeaveTheCacheWholeAndLeakNothing) {
  for (const Eviction eviction : {Eviction::adaptive, Eviction::lru}) {
    const auto run_failing = [&](int chance) {
      injector = {.kind = GetParam(), .chances_left = chance};
      Trial(eviction, eviction == Eviction::adaptive).run();
      return injector.chances_left < 0;
    };
    // The first run sets up what the library keeps for good.
    run_failing(1'000'000);
    int chance = 0;
    for (bool has_struck = true; has_struck; ++chance) {
      const std::size_t heap_before = heap::bytes_in_use();
      has_struck = run_failing(chance);
      ASSERT_FALSE(HasFailure()) << "chance " << chance;
      ASSERT_TRUE(eventually([&] { return heap::bytes_in_use() <= heap_before; })) << "chance " << chance;
    }
    EXPECT_GT(chance, 3);
  }
}

std::string fault_name(const testing::TestParamInfo<Fault>& info) {
  constexpr std::array kNames{"allocation", "every_later_allocation",
                              "hash",       "equality",
                              "copy",       "move",
                              "weigher",    "policy",
                              "listener",   "loader"};
  return kNames.at(static_cast<std::size_t>(info.param));
}

INSTANTIATE_TEST_SUITE_P(, Faults,
                         testing::Values(Fault::allocation, Fault::every_later_allocation, Fault::hash,
                                         Fault::equality, Fault::copy, Fault::move, Fault::weigher,
                                         Fault::policy, Fault::listener, Fault::loader),
                         fault_name);

}  // namespace
}  // namespace mayfly::test
