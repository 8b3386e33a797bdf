// The loaders, values and callbacks that people write.
#include <optional>
#include <string_view>

#include "load/support.h"

namespace mayfly::test {
namespace {

static_assert(!std::constructible_from<Loaded<std::vector<int>>, int>, "a size is not a vector");
static_assert(!std::constructible_from<Loaded<std::vector<int>>, std::optional<int>>);
static_assert(std::same_as<decltype(Loaded{std::optional<int>(), 1s}), Loaded<int>>);

std::string repeat(const std::string& key) { return key + key; }

TEST(LoaderTypes, TextComesInManyForms) {
  Cache<std::string, std::string> cache({.max_entries = 100, .loader = repeat});
  using Key = const std::string&;
  const std::string long_key(100, 'k');
  EXPECT_EQ(*cache.get_or_load("a"), "aa");
  EXPECT_EQ(*cache.get_or_load(long_key, repeat), long_key + long_key);
  EXPECT_EQ(*cache.get_or_load("b", [](Key) { return "literal"; }), "literal");
  EXPECT_EQ(*cache.get_or_load("view", [](std::string_view key) { return key; }), "view");
  EXPECT_EQ(*cache.get_or_load("c", [](const auto& key) { return std::optional(key); }), "c");
  EXPECT_EQ(*cache.get_or_load("d", [](Key) { return Loaded{"deduced", 1min}; }), "deduced");
  EXPECT_LE(cache.remaining_ttl("d"), 1min);
  EXPECT_FALSE(cache.get_or_load("e", [](Key) { return std::nullopt; }));
  EXPECT_FALSE(cache.get_or_load("e", [](Key) -> const char* { return nullptr; }));

  std::string kept = "not moved from";
  EXPECT_EQ(*cache.get_or_load("f", [&](Key) -> std::string& { return kept; }), "not moved from");
  EXPECT_EQ(kept, "not moved from");

  const auto many =
      cache.get_or_load_many({"a", "g"}, [](const std::vector<std::string>& keys) { return keys; });
  EXPECT_EQ(*many[0] + *many[1], "aag");
}

TEST(LoaderTypes, AnEmptyOptionalIsAValueIfThatIsTheValueType) {
  using Maybe = std::optional<bool>;
  Cache<int, Maybe> cache({.max_entries = 10, .loader = [](int) { return Maybe(); }});
  EXPECT_TRUE(cache.get_or_load(1));
  EXPECT_TRUE(cache.get_or_load(2, [](int) { return Maybe(); }));
  EXPECT_EQ(Loaded<bool>(Maybe()).value, std::nullopt);
  EXPECT_EQ(Loaded<bool>(Maybe(false)).value, false);
}

using Owner = std::unique_ptr<std::shared_ptr<int>>;
using Owners = Cache<int, Owner>;

class MoveOnly : public Loading {
 protected:
  Owner make() { return std::make_unique<std::shared_ptr<int>>(census); }
  [[nodiscard]] long alive() const { return census.use_count() - 1; }

  std::shared_ptr<int> census = std::make_shared<int>();
  Owners cache{{.max_entries = 10, .ttl = 10s, .clock = clock, .stale_if_error = 1h}};
};

TEST_F(MoveOnly, ValuesAndMutableLoadersWork) {
  EXPECT_TRUE(*cache.get_or_load(1, [owner = make()](int) mutable { return std::move(owner); }));
  const auto many = cache.get_or_load_many({1, 2}, [&](const std::vector<int>& /*keys*/) {
    std::vector<std::optional<Owner>> answers;
    answers.emplace_back(make());
    return answers;
  });
  EXPECT_TRUE(*many[1]);
  EXPECT_EQ(alive(), 2);
}

TEST_F(MoveOnly, CallbacksWorkAndAFinishedCompletionKeepsNothingAlive) {
  cache.put(1, make());
  advance(10s);
  Completion<Owner> kept;
  Owners::Handle received;
  cache.get_or_load_async(
      1, [&, token = make()](int, Completion<Owner> done) mutable { kept = std::move(done); },
      [&, token = make()](Owners::Handle handle, const std::exception_ptr&) mutable {
        received = std::move(handle);
      });
  kept(make());
  cache.clear();
  cache.cleanup();
  EXPECT_EQ(alive(), 1);
  received.reset();
  cache.cleanup();
  EXPECT_EQ(alive(), 0);
}

TEST_F(MoveOnly, AValueOfUnknownSizeNeedsItsLoaderToGiveOne) {
  cache.set_max_bytes(100);
  std::optional<std::size_t> bytes;
  const auto loader = [&](int) { return Loaded{make(), std::nullopt, bytes}; };
  EXPECT_THROW(cache.get_or_load(1, loader), std::invalid_argument);
  bytes = 60;
  EXPECT_TRUE(cache.get_or_load(1, loader));
  EXPECT_EQ(cache.bytes(), 60U);
  EXPECT_EQ(alive(), 1);
}

TEST_F(MoveOnly, AQueuedRefreshKeepsNoValueAlive) {
  cache = Owners({.max_entries = 10,
                  .ttl = 10s,
                  .clock = clock,
                  .loader = [this](int) { return make(); },
                  .refresh_ahead = 0.5,
                  .executor = [this](std::function<void()> task) { tasks.push_back(std::move(task)); }});
  cache.put(1, make());
  advance(9s);
  cache.get_or_load(1);
  ASSERT_EQ(tasks.size(), 1U);
  cache.erase(1);
  cache.cleanup();
  EXPECT_EQ(alive(), 0);
}

}  // namespace
}  // namespace mayfly::test
