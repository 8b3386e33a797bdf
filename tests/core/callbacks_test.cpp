// Promise 7: listeners and destructors run outside the locks, once for each value.

#include <stdexcept>

#include "support/fixture.h"

namespace mayfly::test {
namespace {

MAYFLY_CACHE_SUITE(Callbacks);

TEST_P(Callbacks, EachRemovalNamesItsCause) {
  {
    Numbers cache(with({.max_entries = 1, .ttl = 10s, .on_removal = record()}));
    cache.put(1, 10);
    cache.put(1, 11);
    cache.put(2, 20);
    cache.erase(2);
    cache.put(3, 30);
    cache.clear();
    cache.put(4, 40);
    advance_to(10s);
    cache.put(4, 41);
    advance_to(20s);
    cache.erase(4);
    cache.put(5, 50);
  }
  EXPECT_EQ(events(), "1=10 replaced, 1=11 evicted, 2=20 erased, 3=30 erased, 4=40 expired, 4=41 expired");
}

TEST_P(Callbacks, AListenersExceptionIsCountedAndDropped) {
  Numbers cache(with({.max_entries = 2, .on_removal = [](int, int, RemovalCause) { throw 1; }}));
  fill(cache, 10);
  cache.clear();
  EXPECT_EQ(cache.stats().listener_failures, 10U);
}

TEST_P(Callbacks, AListenerMayCallTheCache) {
  constexpr int kValues = 3000;
  std::vector<int> events_of(kValues);
  int next = 0;
  Numbers* self = nullptr;
  const auto listener = [&](int key, int value, RemovalCause /*cause*/) {
    ++events_of[static_cast<std::size_t>(value)];
    EXPECT_NE(value_of(self->get(key)), value);
    EXPECT_LE(self->size(), 5U);
    if (const int added = next; added < kValues) self->put(++next % 9, added);
    if (value % 100 == 0) self->cleanup();
    if (value % 1000 == 999) self->clear();
  };
  Numbers cache(with({.max_entries = 5, .on_removal = listener}));
  self = &cache;
  for (int added = 0; (added = next) < kValues;) cache.put(++next % 9, added);
  cache.clear();
  EXPECT_EQ(events_of, std::vector<int>(kValues, 1));
}

TEST_P(Callbacks, ADestructorMayCallTheCacheEvenAsItEnds) {
  int destroyed = 0;
  {
    Objects cache(with<Objects>({.max_entries = 5}));
    Cache<int, Anything>& base = cache;
    for (int key = 0; key < 300; ++key) {
      cache.put(key % 9, on_destruction([&, key] {
                  ++destroyed;
                  base.get(key % 9);
                  base.put(-1, nullptr);
                  base.erase(key % 7);
                  base.for_each([](int, const Anything&) {});
                  if (key % 10 == 9) base.cleanup();
                  if (key % 50 == 49) base.clear();
                  EXPECT_LE(base.size(), 5U);
                }));
    }
  }
  EXPECT_EQ(destroyed, 300);
}

TEST_P(Callbacks, ABlockedListenerOrDestructorStopsNoOtherThread) {
  for (const bool blocks_in_listener : {true, false}) {
    Turnstile turnstile;
    const auto listener = [&](int /*key*/, const Anything& value, RemovalCause /*cause*/) {
      if (blocks_in_listener && value.use_count() != 0) turnstile.pass();
    };
    Objects cache(with<Objects>({.max_entries = 1, .on_removal = listener}));
    std::thread blocked([&] {
      cache.put(1, on_destruction([&] { turnstile.pass(); }));
      cache.put(1, nullptr);
      cache.cleanup();
    });
    EXPECT_TRUE(turnstile.await_visitor());
    for (int key = 0; key < 100; ++key) cache.put(key, nullptr);
    cache.set_max_entries(0);
    EXPECT_FALSE(turnstile.has_been_passed());
    turnstile.open();
    blocked.join();
  }
}

TEST_P(Callbacks, CleanupWaitsForAnotherThreadsListener) {
  Turnstile turnstile;
  Numbers cache(with({.max_entries = 1, .on_removal = [&](int, int, RemovalCause) { turnstile.pass(); }}));
  in_parallel(3, [&](int role) {
    if (role == 0) return fill(cache, 2);
    turnstile.await_visitor();
    if (role == 1) {
      cache.cleanup();
      EXPECT_TRUE(turnstile.has_been_passed());
    } else {
      std::this_thread::sleep_for(10ms);  // a cleanup() that did not wait would return meanwhile
      turnstile.open();
    }
  });
}

TEST_P(Callbacks, AListenerOrDestructorMayDestroyTheCache) {
  using Plain = Cache<int, Anything>;
  const std::vector<std::function<void(Plain&)>> removals{
      [](Plain& cache) { cache.put(1, nullptr); },
      [](Plain& cache) { cache.erase(1); },
      [](Plain& cache) { cache.take(1); },
      [](Plain& cache) { cache.clear(); },
      [](Plain& cache) { cache.erase_if([](int, const Anything&) { return true; }); },
      [](Plain& cache) { cache.compute(1, [](const Anything*) { return Anything(); }); },
      [](Plain& cache) { cache.get_or_load(3, [](int) { return Anything(); }); },
      [](Plain& cache) { cache.set_max_entries(0); },
      [this](Plain& cache) {
        clock->advance(10s);
        cache.cleanup();
      }};
  for (const auto& remove : removals) {
    for (const bool from_listener : {true, false}) {
      const Census census;
      std::unique_ptr<Plain> cache;
      Plain::Options options = with<Objects>({.max_entries = 2, .ttl = 10s});
      if (from_listener) options.on_removal = [&](int, const Anything&, RemovalCause) { cache.reset(); };
      cache = std::make_unique<Plain>(options);
      for (const int key : {1, 2})
        cache->put(key, on_destruction([&, counted = census.make()] { cache.reset(); }));
      remove(*cache);
      if (cache && !from_listener) cache->cleanup();
      EXPECT_EQ(cache, nullptr);
      EXPECT_EQ(census.alive(), 0U);
    }
  }
}

}  // namespace
}  // namespace mayfly::test
