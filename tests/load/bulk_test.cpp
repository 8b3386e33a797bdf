// get_many and get_or_load_many.
#include <list>
#include <map>
#include <numeric>

#include "load/support.h"

namespace mayfly::test {
namespace {

using Keys = std::vector<int>;
using BulkLoader = std::function<std::vector<Name>(const Keys&)>;

std::string text_of_all(const std::vector<Names::Handle>& handles) {
  std::string text;
  for (const Names::Handle& handle : handles) text += text_of(handle) + ";";
  return text;
}

std::string load_many(Names& cache, const Keys& keys, const BulkLoader& loader,
                      const LoadOptions& options = {}) {
  return outcome_of([&] { return text_of_all(cache.get_or_load_many(keys, loader, options)); });
}

class Bulk : public Loading {
 protected:
  std::vector<Keys> requests;
  const BulkLoader numbers = [this](const Keys& keys) {
    requests.push_back(keys);
    std::vector<Name> answers;
    answers.reserve(keys.size());
    for (const int key : keys) answers.emplace_back(std::to_string(key));
    return answers;
  };
};

TEST_F(Bulk, GetManyAnswersInOrderAndCounts) {
  Names& cache = open();
  cache.put(1, "a");
  cache.put(2, "b");
  cache.put(3, "expired", {.ttl = 1s});
  advance(1s);
  EXPECT_EQ(text_of_all(cache.get_many({2, 9, 1, 3, 2})), "b;none;a;none;b;");
  EXPECT_EQ(cache.stats().hits, 3U);
  EXPECT_EQ(cache.stats().misses, 2U);
  EXPECT_EQ(text_of_all(cache.get_many(std::list{1, 2})), "a;b;");
  EXPECT_TRUE(cache.get_many({}).empty());
}

TEST_F(Bulk, MakesOneCallForTheMissingKeysEachOnce) {
  Names& cache = open({.not_found_ttl = 1h});
  cache.put(2, "cached");
  load(cache, 4, gives({}));
  EXPECT_EQ(load_many(cache, {3, 2, 1, 3, 4}, numbers), "3;cached;1;3;none;");
  EXPECT_EQ(load_many(cache, {1, 3}, numbers), "1;3;");
  EXPECT_EQ(load_many(cache, {}, numbers), "");
  EXPECT_EQ(requests, (std::vector<Keys>{{3, 1}}));
}

TEST_F(Bulk, ReturnsMoreThanTheCacheHoldsAndTheHandlesOutliveIt) {
  Keys keys(2000);
  std::iota(keys.begin(), keys.end(), 0);
  const auto handles = open({.max_entries = 10}).get_or_load_many(keys, numbers);
  EXPECT_EQ(owned->size(), 10U);
  owned.reset();
  for (std::size_t key = 0; key < keys.size(); ++key) ASSERT_EQ(text_of(handles[key]), std::to_string(key));
}

TEST_F(Bulk, EachAnswerHasItsOwnLifetimeAndTheTimeCountsOnce) {
  Names& cache = open();
  const BulkLoader mixed = [&](const Keys& /*keys*/) {
    advance(2s);
    return std::vector<Name>{{"a", 10s}, {}, {"c", 0s}};
  };
  EXPECT_EQ(load_many(cache, {1, 2, 3}, mixed), "a;none;c;");
  EXPECT_EQ(cache.remaining_ttl(1), 8s);
  EXPECT_EQ(cache.size(), 1U);
  EXPECT_EQ(cache.stats().loads, 3U);
  EXPECT_EQ(cache.stats().load_time, 2s);
}

TEST_F(Bulk, AMapAnswersByKeyAndLeavesOutWhatWasNotFound) {
  const auto rows = [](const Keys& /*keys*/) {
    return std::map<int, std::string>{{0, "unasked"}, {7, "b"}, {9, "a"}};
  };
  EXPECT_EQ(text_of_all(open().get_or_load_many({9, 8, 7}, rows)), "a;none;b;");
  EXPECT_EQ(owned->size(), 2U);
}

TEST_F(Bulk, TheWrongNumberOfAnswersStoresNothing) {
  const BulkLoader too_few = [](const Keys& /*keys*/) { return std::vector<Name>{"a"}; };
  EXPECT_THROW(open().get_or_load_many(Keys{1, 2}, too_few), std::length_error);
  EXPECT_EQ(owned->size(), 0U);
}

TEST_F(Bulk, JoinsLoadsInFlightAfterEndingItsOwn) {
  Names& cache = open();
  HeldLoad held(cache, 2);
  Outcome bulk = in_thread([&] { return load_many(cache, {1, 2, 3}, numbers); });
  await([&] { return cache.contains(3); });
  held.finish(gives("single"));
  EXPECT_EQ(bulk.get(), "1;single;3;");
  EXPECT_EQ(requests, (std::vector<Keys>{{1, 3}}));
}

TEST_F(Bulk, ATimeoutKeepsWhatItLoadedItself) {
  Names& cache = open();
  HeldLoad held(cache, 1);
  EXPECT_EQ(load_many(cache, {1, 2}, numbers, {.timeout = 0s}), kTimeout);
  EXPECT_EQ(get(cache, 2), "2");
  held.finish(gives("v1"));
}

TEST_F(Bulk, ItsExceptionReachesTheFollowersOfEveryKey) {
  Names& cache = open();
  std::vector<Outcome> followers;
  const BulkLoader fails = [&](const Keys& keys) -> std::vector<Name> {
    for (const int key : keys) followers.push_back(follow(cache, key));
    throw std::runtime_error("down");
  };
  EXPECT_EQ(load_many(cache, {1, 2}, fails), "error: down");
  for (Outcome& follower : followers) EXPECT_EQ(follower.get(), "error: down");
  EXPECT_EQ(cache.stats().load_failures, 2U);
}

TEST_F(Bulk, AnEraseVoidsOnlyItsOwnKey) {
  Names& cache = open();
  const BulkLoader overtaken = [&](const Keys& keys) {
    cache.erase(2);
    return numbers(keys);
  };
  EXPECT_EQ(load_many(cache, {1, 2, 3}, overtaken), "1;2;3;");
  EXPECT_EQ(text_of_all(cache.get_many({1, 2, 3})), "1;none;3;");
}

TEST_F(Bulk, ALoaderThatNeedsOneOfItsKeysIsACycle) {
  Names& cache = open();
  const BulkLoader circular = [&](const Keys& keys) {
    EXPECT_EQ(load(cache, 2, must_not_run), kCycle);
    return numbers(keys);
  };
  EXPECT_EQ(load_many(cache, {1, 2}, circular), "1;2;");
}

TEST_F(Bulk, RefreshesRideAlongAndStaleValuesStandIn) {
  Names& cache = open({.ttl = 100s, .refresh_ahead = 0.2, .stale_if_error = 1h});
  cache.put(1, "old");
  advance(90s);
  EXPECT_EQ(load_many(cache, {1, 2}, numbers), "1;2;");
  advance(100s);
  const BulkLoader fails = [](const Keys& /*keys*/) -> std::vector<Name> {
    throw std::runtime_error("down");
  };
  EXPECT_EQ(load_many(cache, {1, 2}, fails), "stale 1;stale 2;");
}

TEST_F(Bulk, RunsItsListenersBeforeWaitingSoThatCleanupDoesNotWaitForIt) {
  Names& cache = open({.max_entries = 1, .on_removal = [](int, const std::string&, RemovalCause) {}});
  cache.put(0, "evicted");
  const AsyncCall pending(cache, 1);
  Outcome bulk = in_thread([&] { return load_many(cache, {1, 2}, numbers); });
  await([&] { return cache.contains(2); });
  cache.cleanup();
  pending.done("v1");
  EXPECT_EQ(bulk.get(), "v1;2;");
}

}  // namespace
}  // namespace mayfly::test
