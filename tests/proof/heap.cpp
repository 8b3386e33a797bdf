#include "proof/heap.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace mayfly::test::heap {
namespace {

std::atomic<std::size_t> in_use{0};
thread_local std::size_t allocations = 0;

void* try_allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t)) {
  void* block = nullptr;
  if (must_fail != nullptr && must_fail()) return nullptr;
  if (posix_memalign(&block, std::max(alignment, sizeof block), size) != 0) return nullptr;
  ++allocations;
  in_use.fetch_add(malloc_usable_size(block), std::memory_order_relaxed);
  return block;
}

void* checked(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

[[gnu::noinline]] void release(void* block) {
  in_use.fetch_sub(malloc_usable_size(block), std::memory_order_relaxed);
  std::free(block);
}

}  // namespace

std::size_t bytes_in_use() { return in_use.load(); }
std::size_t allocations_by_this_thread() { return allocations; }

}  // namespace mayfly::test::heap

namespace heap = mayfly::test::heap;

void* operator new(std::size_t size) { return heap::checked(heap::try_allocate(size)); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return heap::try_allocate(size);
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return heap::checked(heap::try_allocate(size, static_cast<std::size_t>(alignment)));
}
void operator delete(void* block) noexcept { heap::release(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { heap::release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { heap::release(block); }
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  heap::release(block);
}
