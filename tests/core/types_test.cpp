// Awkward keys and values, and promise 10: keys may come from strangers.

#include <bit>
#include <set>
#include <tuple>

#include "support/fixture.h"

namespace mayfly::test {
namespace {

MAYFLY_CACHE_SUITE(Types);

struct alignas(256) Aligned {
  explicit Aligned(int its_number) : number(std::make_unique<int>(its_number)) {}
  void operator&() const = delete;

  std::unique_ptr<int> number;
  std::array<char, 100'000> ballast{};
};

TEST_P(Types, AValueMayBeMoveOnlyLargeAndOverAligned) {
  using Large = Audited<int, Aligned>;
  Large cache(with<Large>({.max_entries = 10}));
  for (int key = 0; key < 40; ++key) {
    cache.put(key, Aligned(key), key % 2 == 0 ? PutOptions{} : PutOptions{.idle_ttl = 1h});
    const Large::Handle handle = cache.get(key);
    ASSERT_EQ(*handle->number, key);
    ASSERT_EQ(std::bit_cast<std::uintptr_t>(handle.get()) % alignof(Aligned), 0U);
  }
}

TEST_P(Types, AStringKeyMayHaveAnyLengthAndBytes) {
  std::set<std::string> keys{std::string(100'000, 'k')};
  for (std::size_t length = 0; length < 260; ++length)
    keys.insert({std::string(length, '\0'), std::string(length, '\xff')});
  std::set<std::string> removed;
  const auto listener = [&](const std::string& key, const std::string&, RemovalCause) {
    removed.insert(key);
  };
  Texts cache(with<Texts>({.max_entries = unbounded, .on_removal = listener}));
  for (const std::string& key : keys) cache.put(key, key);
  for (const std::string& key : keys) ASSERT_EQ(*cache.get(std::string_view(key)), key);
  cache.for_each([](const std::string& key, const std::string& value) { ASSERT_EQ(key, value); });
  cache.clear();
  EXPECT_TRUE(removed == keys);
}

using Hashed = Audited<int, int, std::function<std::size_t(int)>, std::function<bool(int, int)>>;

TEST_P(Types, AConstantHashIsCorrect) {
  Hashed cache(with({.max_entries = 60, .ttl = 10s}), [](int) { return 0U; }, std::equal_to<>());
  for (int key = 0; key < 160; ++key) {
    cache.put(key, key);
    ASSERT_EQ(value_of(cache.get(key)), key);
  }
  EXPECT_EQ(audit(cache), "");
  std::size_t erased = 0;
  for (int key = 0; key < 160; key += 2) erased += cache.erase(key) ? 1U : 0U;
  std::size_t found = 0;
  for (int key = 0; key < 160; ++key) found += value_of(cache.get(key)) == key ? 1U : 0U;
  EXPECT_EQ(found + erased, 60U);
  advance_to(10s);
  cache.cleanup();
  EXPECT_EQ(cache.size(), 0U);
}

TEST_P(Types, TheCachesOwnHashAndEqualityDecideWhatIsOneKey) {
  Hashed cache(
      with({.max_entries = 100}), [](int key) { return static_cast<std::size_t>(key % 10); },
      [](int left, int right) { return left % 10 == right % 10; });
  for (int key = 0; key < 100; ++key) cache.put(key, key);
  EXPECT_EQ(cache.size(), 10U);
  EXPECT_EQ(value_of(cache.get(3)), 93);
}

TEST(Hashing, MixesAWeakHash) {
  for (const unsigned shift : {0U, 20U, 32U, 52U}) {
    int comparisons = 0;
    Hashed cache(
        {.max_entries = unbounded, .seed = 1},
        [shift](int key) { return static_cast<std::size_t>(key) << shift; },
        [&](int left, int right) { return ++comparisons, left == right; });
    for (int key = 0; key < 500; ++key) cache.put(key, key);
    for (int key = 0; key < 500; ++key) cache.get(key);
    EXPECT_LT(comparisons, 550) << shift;
    EXPECT_LE(longest_chain(cache), 3U) << shift;
  }
}

TEST(Hashing, IsSeededAtRandomForEachCache) {
  const auto text_order = [] {
    Texts cache({.max_entries = unbounded});
    for (int key = 0; key < 200; ++key) cache.put(std::to_string(key), "");
    std::string order;
    cache.for_each([&](const std::string& key, const std::string&) { order += key; });
    return order;
  };
  const auto number_order = [] {
    Numbers cache({.max_entries = unbounded});
    fill(cache, 200);
    std::vector<int> order;
    cache.for_each([&](int key, int) { order.push_back(key); });
    return order;
  };
  EXPECT_NE(text_order(), text_order());
  EXPECT_NE(number_order(), number_order());
}

TEST(Hashing, CoversCompoundKeys) {
  using Compound = std::tuple<std::string, std::vector<int>, std::pair<int, double>>;
  Audited<Compound, int> cache({.max_entries = 10});
  cache.put({"a", {1, 2}, {3, 0.0}}, 1);
  cache.put({"a", {2, 1}, {3, 0.0}}, 2);
  EXPECT_EQ(value_of(cache.get({"a", {1, 2}, {3, -0.0}})), 1);
  EXPECT_FALSE(cache.get({"a", {1, 2}, {4, 0.0}}));
}

}  // namespace
}  // namespace mayfly::test
