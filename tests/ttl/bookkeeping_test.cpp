#include <cstddef>
#include <cstdint>

#include "ttl/rig.h"

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace mayfly::ttl_test {
namespace {

// Learned is driven here with no cache around it, so that the heap shows its memory alone.
#if defined(__GLIBC__)
std::size_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST(Learned, BookkeepingFollowsEntriesNotKeys) {
  constexpr std::size_t kPerCache = 100'000;
  constexpr std::size_t kPerEntry = 12;
  std::size_t entries = 0;
  const std::size_t before = heap_in_use();
  const auto policy = detail::make_policy(ttl::Learned{.match_idle_ttl = 1min, .by_size = true},
                                          {.manual_clock = nullptr,
                                           .entries = [&] { return entries; },
                                           .lookups = [] { return detail::Lookups{}; }});
  if (heap_in_use() == before) GTEST_SKIP() << "another allocator has replaced glibc's";

  std::uint32_t key = 0;
  for (const int size : {0, 200'000, 0}) {
    entries = static_cast<std::size_t>(size);
    for (int write = 0; write < 20'000; ++write) {
      detail::PolicyWord word{0};
      const detail::PolicyEntry entry{.node = nullptr,
                                      .state = &word,
                                      .hash = ++key * 0x85ebca6b,
                                      .bytes = 1,
                                      .deadline = detail::kNever};
      const detail::Nanos now = key * detail::Nanos{10'000'000};
      policy->on_write(entry, nullptr, now);
      policy->on_remove(entry, RemovalCause::expired, now);
    }
    const std::size_t in_entries = entries * policy->state_words() * sizeof(detail::PolicyWord);
    EXPECT_LE(heap_in_use() - before + in_entries, kPerCache + (kPerEntry * entries)) << entries;
  }
}
#endif

}  // namespace
}  // namespace mayfly::ttl_test
