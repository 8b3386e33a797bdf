#include "platform/platform.h"

#ifdef MAYFLY_LINUX

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>
#include <ratio>

namespace mayfly::platform {

namespace {

bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

void advise(std::byte* start, std::size_t size, int advice) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* first = start;
  if (std::align(page, page, first, size) != nullptr) madvise(first, size / page * page, advice);
}

}  // namespace

detail::Nanos uptime() {
  std::timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return (now.tv_sec * std::nano::den) + now.tv_nsec;
}

StampSource stamp_source() { return {.read = &clock_gettime, .clock = CLOCK_REALTIME_COARSE}; }

bool fence_all_threads() {
  return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
         (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
          membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

void give_back_pages(std::byte* start, std::size_t size) { advise(start, size, MADV_DONTNEED); }

void prefer_huge_pages(std::byte* start, std::size_t size) { advise(start, size, MADV_HUGEPAGE); }

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

}  // namespace mayfly::platform

#endif
