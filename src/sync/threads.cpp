#include "sync/threads.h"

#include <chrono>
#include <new>
#include <system_error>
#include <thread>
#include <utility>

#include "platform/platform.h"

namespace mayfly::detail {

namespace {

// HazardSlot::attention
constexpr std::uint8_t kInCustody = 1;
constexpr std::uint8_t kMustFence = 2;

// An interrupt costs about as much as this many fences, so a thread that was not watched for so long stops
// fencing.
constexpr std::uint32_t kFencesPerInterrupt = 1024;

constinit ThreadRecord unregistered;

void fence_on_release(Thread& thread) {
  for (HazardSlot& slot : thread.slots) slot.attention.fetch_or(kMustFence);
}

}  // namespace

constinit thread_local ThreadRecord* current_thread = &unregistered;

void ThreadRecord::real_fence() noexcept {
  auto& self = static_cast<Thread&>(*this);
  if (++self.fences % kFencesPerInterrupt == 0 && !self.watched.exchange(false) &&
      self.threads.can_interrupt()) {
    Threads::change(self, Publishing::fenced, Publishing::plain);
  }
  full_fence();
}

void HazardSlot::settle() noexcept {
  full_fence();
  if ((attention.load() & kInCustody) != 0) custody->threads->end_custody(*this);
}

Thread::Thread(Threads& owner, std::uint32_t position) : threads(owner), index(position) {
  if (index < kDirectThreads) direct_index = index;
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    custody[slot].threads = &owner;
    slots[slot].custody = &custody[slot];
  }
}

Threads& Threads::instance() {
  static auto* const threads = new Threads;  // never destroyed: static destructors may use caches
  return *threads;
}

Threads::Threads() : can_interrupt_(platform::fence_all_threads()) {
  if (const int error = pthread_key_create(&key_, &on_thread_exit); error != 0) {
    throw std::system_error(error, std::generic_category(), "mayfly: pthread_key_create");
  }
  if (pthread_atfork(&before_fork, &after_fork_in_parent, &after_fork_in_child) != 0) throw std::bad_alloc();
}

Thread* Threads::current_if_known() const noexcept { return static_cast<Thread*>(pthread_getspecific(key_)); }

Thread& Threads::current() {
  Thread* thread = current_if_known();
  if (thread == nullptr) {
    const Lock lock(mutex_);
    if (unused_ == nullptr) {
      unused_ = new Thread(*this, all_ == nullptr ? 0 : all_->index + 1);
      unused_->next = std::exchange(all_, unused_);
      if (!can_interrupt()) fence_on_release(*unused_);
    }
    if (pthread_setspecific(key_, unused_) != 0) throw std::bad_alloc();
    thread = std::exchange(unused_, unused_->next_unused);
  }
  // Only this copy of the library can clear its own pointer when the thread ends.
  if (this == &instance()) current_thread = thread;
  return *thread;
}

void Threads::on_thread_exit(void* record) {
  auto* thread = static_cast<Thread*>(record);
  current_thread = &unregistered;
  const Lock lock(thread->threads.mutex_);
  thread->publishing.store(Publishing::fenced);
  thread->next_unused = std::exchange(thread->threads.unused_, thread);
}

void Threads::before_fork() MAYFLY_UNCHECKED { instance().mutex_.lock(); }

void Threads::after_fork_in_parent() MAYFLY_UNCHECKED { instance().mutex_.unlock(); }

void Threads::after_fork_in_child() MAYFLY_UNCHECKED {
  Threads& threads = instance();
  threads.generation_.fetch_add(1);
  const Thread* self = threads.current_if_known();
  for (Thread* thread = threads.all_; thread != nullptr; thread = thread->next) {
    thread->publishing.store(Publishing::fenced);
    thread->vanished.store(thread != self);
  }
  for (Thread* thread = threads.unused_; thread != nullptr; thread = thread->next_unused) {
    thread->vanished.store(false);
  }
  threads.mutex_.unlock();
}

void Threads::interrupt_all() noexcept {
  if (can_interrupt() && platform::fence_all_threads()) return;
  // A sandbox has closed since start-up. Everyone fences from here on, and stores already made drain in far
  // less time than this.
  can_interrupt_.store(false);
  for (Thread* thread = all_; thread != nullptr; thread = thread->next) fence_on_release(*thread);
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void Threads::give_custody(HazardSlot& slot, std::uint64_t name, Keeper& keeper) noexcept {
  Custody earlier;
  {
    const Lock lock(mutex_);
    if (slot.held.load() != name || slot.custody->name == name) return;
    keeper.keep(name);
    earlier.keeper = std::exchange(slot.custody->keeper, &keeper);
    earlier.name = std::exchange(slot.custody->name, name);
    slot.attention.fetch_or(kInCustody);
  }
  if (earlier.keeper != nullptr) earlier.keeper->let_go(earlier.name);
}

void Threads::publish_custody() noexcept {
  // A handle may be released on any thread, and with no fence.
  const Lock lock(mutex_);
  if (can_interrupt()) interrupt_all();
}

void Threads::end_custody(HazardSlot& slot) noexcept {
  Custody ended;
  {
    const Lock lock(mutex_);
    if (slot.custody->keeper == nullptr || slot.held.load() == slot.custody->name) return;
    ended.keeper = std::exchange(slot.custody->keeper, nullptr);
    ended.name = std::exchange(slot.custody->name, 0);
    slot.attention.fetch_and(kMustFence);
  }
  ended.keeper->let_go(ended.name);
}

bool Threads::begin_waiting(Thread& waiter, const std::atomic<Thread*>& leader) {
  const Lock lock(mutex_);
  for (const std::atomic<Thread*>* link = &leader; link != nullptr;) {
    const Thread* ahead = link->load();
    if (ahead == &waiter) return false;
    link = ahead == nullptr ? nullptr : ahead->awaited;
  }
  waiter.awaited = &leader;
  return true;
}

void Threads::end_waiting(Thread& waiter) {
  const Lock lock(mutex_);
  waiter.awaited = nullptr;
}

}  // namespace mayfly::detail
