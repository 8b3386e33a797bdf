// One call's part in loading one key. Every form of loading is made of these.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>

#include "mayfly/detail/core.h"
#include "mayfly/detail/load/answer.h"
#include "mayfly/detail/read.h"
#include "mayfly/detail/write.h"

namespace mayfly::detail {

class Flights;
class Landing;
struct Local;
struct Sighting;
struct Thread;

// A load in progress, listed by its key so that callers can join it and writes can void it.
struct Flight {
  std::uint64_t hash = 0;
  const Node* key = nullptr;
  Thread* leader = nullptr;
  std::uint32_t generation = 0;
  std::atomic<bool> is_void{false};
  bool may_be_listed = false;  // for its leader alone
  // These two under the lock of its stripe, while it is listed.
  Flight* next = nullptr;
  std::shared_ptr<Landing> landing = {};  // made by the first caller to join
};

class Ticket {
 public:
  // After a miss, it answers from the cache, follows the key's flight or leads one. `due` is empty then;
  // otherwise it is a hit whose refresh is due. `key` must outlive the ticket.
  Ticket(Core& core, std::uint64_t hash, const Node& key, Pin&& due);
  // To refresh an entry whose refresh the caller has claimed.
  Ticket(Core& core, std::uint64_t hash, const Pin& claimed);
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket();

  [[nodiscard]] bool leads() const { return leads_; }
  [[nodiscard]] Core& core() const { return *core_; }
  [[nodiscard]] std::uint64_t hash() const { return flight_.hash; }
  [[nodiscard]] const Node& key() const { return *flight_.key; }

  // A leader ends its flight with one of these three.
  void found(Draft& draft);
  void not_found(std::optional<Duration> ttl);
  void failed(Failure failure) noexcept;

  // What remains of a lifetime that began with the load.
  [[nodiscard]] std::optional<Duration> left_of(std::optional<Duration> ttl);

  // Waits if the ticket follows, until `give_up` on the real clock at most. Throws the load's exception.
  Answer&& take_answer(Nanos give_up) {
    if (joined_ || answer_.failure || answer_.is_stale) [[unlikely]] {
      resolve(give_up);
    }
    return std::move(answer_);
  }

  // Marks a leader whose loading time is counted by another ticket of the same bulk load.
  void share_time() { is_timed_ = false; }

 private:
  friend class DetachedLoad;

  // A detached ticket moves between threads, so it keeps no call open and is told whose state to use.
  Ticket(Core& core, std::uint64_t hash, const Node* key, bool is_detached);

  // In ticket_start.cpp.
  void decide(Pin&& due);
  [[nodiscard]] Sighting look(Access access) const;
  bool list_or_join();
  bool answer_from_cache(bool& found_expired);
  bool answer_if_live(Sighting& seen);
  bool answer_if_stale(const Sighting& seen);
  bool answer_if_overtaken();
  void serve_and_refresh(Pin&& value, bool is_stale);
  void lead_refresh(const Pin& claimed);
  void start_clock();
  [[nodiscard]] Nanos read_clock() const;

  // In ticket_end.cpp.
  void count_load(Nanos time) noexcept;
  void remember(const Failure& failure, Duration ttl);
  void land(Nanos time = kNever) noexcept;  // followers' fallbacks are judged as of `time`
  void answer_followers(Nanos time) noexcept;
  void resolve(Nanos give_up);
  void release_refresh() noexcept;

  Core* core_;
  Local* local_;  // null once a detached ticket's cache is gone
  Flights* flights_;
  Flight flight_;
  Answer answer_;
  Fallback fallback_;
  std::shared_ptr<Landing> joined_;
  Nanos started_ = 0;  // on the cache's clock
  bool is_detached_;
  bool leads_ = false;
  bool is_refresh_ = false;  // it has claimed the refresh of its fallback, which is served meanwhile
  bool is_timed_ = true;
  bool is_timed_precisely_ = false;
  bool gave_short_ttl_ = false;
};

// For an entry that this thread has just hit.
bool is_refresh_due(Core& core, NodeNumber hit);

// The same in a few instructions, and false only if it surely is not due. The word is a RefreshTime's.
[[gnu::always_inline]] inline bool may_be_due(const Core& core, const Node& hit) {
  const Reader* const reader = core.direct_reader(*current_thread);
  const std::atomic<Nanos>& word = *(reinterpret_cast<const std::atomic<Nanos>*>(&hit) - core.refresh_word);
  return reader == nullptr || core.time.manual() != nullptr ||
         word.load(std::memory_order_relaxed) <= reader->time.bounds.earliest;
}

// Whether a loading call can return what its look-up found, and do no more.
[[gnu::always_inline]] inline bool is_fresh(Core& core, const Pin& hit) {
  return hit &&
         (core.refresh_word == 0 || !may_be_due(core, *hit.node()) || !is_refresh_due(core, hit.number()));
}

// The real time at which a wait that starts now gives up.
Nanos give_up_time(Duration timeout);
inline Nanos give_up_time(const LoadOptions& options) {
  return options.timeout ? give_up_time(*options.timeout) : kNever;
}

[[noreturn]] void throw_no_loader();

}  // namespace mayfly::detail
