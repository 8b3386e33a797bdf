// What -fsanitize=thread makes a program call for each memory access.

#include "simulator.h"

namespace {

template <class Word>
Word load(const Word* place) {
  simulator::step();
  Word value = *place;
  simulator::own_stores().forward(place, &value);
  return value;
}

void fence() {
  simulator::step();
  simulator::own_stores().drain();
}

template <class Word>
void store(Word* place, Word value, int order) {
  if (order != __ATOMIC_SEQ_CST && simulator::may_delay_store(place)) {
    simulator::step();
    simulator::own_stores().add(place, value, sizeof value);
  } else {
    fence();
    *place = value;
  }
}

template <class Word, class Change>
Word modify(Word* place, Change change) {
  fence();
  const Word old = *place;
  *place = static_cast<Word>(change(old));
  return old;
}

template <class Word>
Word compare_and_swap(Word* place, Word expected, Word desired) {
  return modify(place, [=](Word old) { return old == expected ? desired : old; });
}

template <class Word>
bool compare_exchange(Word* place, Word* expected, Word desired) {
  const Word wanted = *expected;
  *expected = compare_and_swap(place, wanted, desired);
  return *expected == wanted;
}

void note_write(const void* start, std::size_t size) {
  simulator::own_stores().drain_before_write(start, size);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#define MODIFY(bits, name, result)                                                 \
  std::uint##bits##_t __tsan_atomic##bits##_##name(std::uint##bits##_t* place,     \
                                                   std::uint##bits##_t operand) {  \
    return modify(place, [operand]([[maybe_unused]] auto old) { return result; }); \
  }

#define ATOMICS(bits, Word)                                                                            \
  Word __tsan_atomic##bits##_load(const Word* place) { return load(place); }                           \
  void __tsan_atomic##bits##_store(Word* place, Word value, int order) { store(place, value, order); } \
  MODIFY(bits, exchange, operand)                                                                      \
  MODIFY(bits, fetch_add, old + operand)                                                               \
  MODIFY(bits, fetch_sub, old - operand)                                                               \
  MODIFY(bits, fetch_and, (old & operand))                                                             \
  MODIFY(bits, fetch_or, old | operand)                                                                \
  MODIFY(bits, fetch_xor, old ^ operand)                                                               \
  Word __tsan_atomic##bits##_compare_exchange_val(Word* place, Word expected, Word desired) {          \
    return compare_and_swap(place, expected, desired);                                                 \
  }                                                                                                    \
  bool __tsan_atomic##bits##_compare_exchange_strong(Word* place, Word* expected, Word desired) {      \
    return compare_exchange(place, expected, desired);                                                 \
  }                                                                                                    \
  bool __tsan_atomic##bits##_compare_exchange_weak(Word* place, Word* expected, Word desired) {        \
    return !simulator::one_in(8) && compare_exchange(place, expected, desired);                        \
  }

#define ACCESSES(size)                                                    \
  void __tsan_read##size() {}                                             \
  void __tsan_unaligned_read##size() {}                                   \
  void __tsan_write##size(const void* place) { note_write(place, size); } \
  void __tsan_unaligned_write##size(const void* place) { note_write(place, size); }

extern "C" {

ATOMICS(8, std::uint8_t)
ATOMICS(16, std::uint16_t)
ATOMICS(32, std::uint32_t)
ATOMICS(64, std::uint64_t)
ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

void __tsan_atomic_thread_fence(int order) {
  if (order == __ATOMIC_SEQ_CST) fence();
}
void __tsan_write_range(const void* start, std::size_t size) { note_write(start, size); }
void* __tsan_memset(void* start, int byte, std::size_t size) {
  note_write(start, size);
  return std::memset(start, byte, size);
}
void* __tsan_memmove(void* start, const void* source, std::size_t size) {
  note_write(start, size);
  return std::memmove(start, source, size);
}
void* __tsan_memcpy(void* start, const void* source, std::size_t size) {
  return __tsan_memmove(start, source, size);
}

void __tsan_init() {}
void __tsan_atomic_signal_fence() {}
void __tsan_read_range() {}
void __tsan_func_entry() {}
void __tsan_func_exit() {}
void __tsan_vptr_read() {}
void __tsan_vptr_update() {}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
