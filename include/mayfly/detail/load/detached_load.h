// A non-blocking call's ticket, which may end on another thread and after its cache.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>

#include "mayfly/detail/function_ref.h"
#include "mayfly/detail/load/ticket.h"

namespace mayfly::detail {

class Hooks;
class Lifeline;

class DetachedLoad {
 public:
  using Start = FunctionRef<void(const std::shared_ptr<DetachedLoad>&)>;

  // Answers `receiver` now or later, and calls `start` if this call has to load. `due` is as for a Ticket.
  static void begin(Core& core, std::uint64_t hash, const Node& key, Pin due,
                    std::unique_ptr<Receiver> receiver, Start start);
  // Gives an answer to a receiver, and counts its exception instead of passing it on.
  static void answer(Core& core, FunctionRef<void()> receive);

  DetachedLoad(Core& core, std::uint64_t hash, const Node& key);
  ~DetachedLoad();

  // Only the first of these counts. One of the two functions runs, by whether the cache still exists;
  // `build_alone` leaves the draft unbuilt for "not found".
  void finish(FunctionRef<void(const Hooks&, Ticket&)> deliver,
              FunctionRef<void(Draft&, const Node& key)> build_alone) noexcept;
  void fail(const std::exception_ptr& error) noexcept;  // null stands for LoadAbandoned

 private:
  void end(FunctionRef<void()> with_cache, FunctionRef<Answer()> without_cache) noexcept;

  std::shared_ptr<Lifeline> lifeline_;
  std::shared_ptr<Flights> flights_;
  Pin key_;  // also keeps the cache's node storage
  Ticket ticket_;
  std::atomic<bool> has_ended_{false};
};

}  // namespace mayfly::detail
