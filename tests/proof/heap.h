#pragma once

#include <cstddef>

// What the program's own operator new has seen.
namespace mayfly::test::heap {

std::size_t bytes_in_use();
std::size_t allocations_by_this_thread();

// If set, this thread's allocations ask it first, and throw std::bad_alloc if it says so.
inline thread_local bool (*must_fail)() = nullptr;

}  // namespace mayfly::test::heap
