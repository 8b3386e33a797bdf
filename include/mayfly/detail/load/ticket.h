// One call's part in loading one key. Every form of loading is made of these.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>

#include "mayfly/detail/core.h"
#include "mayfly/detail/load/answer.h"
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
  // Looks the key up, and joins or starts its flight if need be. `key` must outlive the ticket.
  Ticket(Core& core, std::uint64_t hash, const Node& key);
  // To refresh an entry whose refresh the caller has claimed.
  Ticket(Core& core, std::uint64_t hash, Pin claimed);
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
  void failed(const std::exception_ptr& error) noexcept;

  // How to store a value whose loader gave it this lifetime and size.
  [[nodiscard]] PutOptions options_for(std::optional<Duration> ttl, std::optional<std::size_t> bytes) const;

  // Waits if the ticket follows, until `give_up` on the real clock at most. Throws the load's exception.
  Answer take_answer(Nanos give_up);

  // Marks a leader whose loading time is counted by another ticket of the same bulk load.
  void share_time() { is_timed_ = false; }

 private:
  friend class DetachedLoad;

  // A detached ticket moves between threads, so it keeps no call open and is told whose state to use.
  Ticket(Core& core, std::uint64_t hash, const Node* key, bool is_detached);

  void decide();
  bool answer_from(Sighting& seen, bool is_counted);
  void lead_or_join(bool found_expired, bool is_counted);
  void lead_refresh(Pin claimed);
  void start_clock();
  Nanos stop_clock() noexcept;
  [[nodiscard]] std::optional<Duration> left_of(std::optional<Duration> ttl) const;
  void remember(const Failure& failure, Duration ttl);
  void land(Nanos time) noexcept;

  Core* core_;
  Local* local_;  // null once a detached ticket's cache is gone
  Flights* flights_ = nullptr;
  Flight flight_;
  Answer answer_;
  Fallback fallback_;
  std::shared_ptr<Landing> joined_;
  Nanos started_ = 0;  // on the cache's clock
  bool is_detached_;
  bool leads_ = false;
  bool is_refresh_ =
      false;  // the fallback is being served meanwhile, and this ticket has claimed its refresh
  bool is_timed_ = true;
  bool is_timed_precisely_ = false;
};

// Starts the refresh of an entry that this thread has just hit, if it is due. True if the cache has no loader
// of its own, so that the caller's ticket has to do it.
bool wants_refresh(Core& core, NodeNumber hit, std::uint64_t hash);
// The real time at which a wait that starts now gives up.
Nanos give_up_time(Duration timeout);
[[noreturn]] void throw_no_loader();

}  // namespace mayfly::detail
