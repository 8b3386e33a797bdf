#pragma once

#include <exception>
#include <memory>
#include <utility>

#include "mayfly/detail/load/detached_load.h"
#include "mayfly/loaded.h"

namespace mayfly {

// Ends a load that `get_or_load_async` started. Call it from any thread, even after the cache is gone. Copies
// share one load and only the first call counts; if none is made, the waiters get LoadAbandoned.
template <class Value>
class Completion {
 public:
  using Deliver = void (*)(detail::DetachedLoad&, Loaded<Value>&&);

  Completion(std::shared_ptr<detail::DetachedLoad> load, Deliver deliver)
      : load_(std::move(load)), deliver_(deliver) {}

  // Takes what a loader would return.
  void operator()(Loaded<Value> loaded) const {
    const std::shared_ptr<detail::DetachedLoad> load = load_;  // a receiver may destroy this object
    deliver_(*load, std::move(loaded));
  }

  void fail(const std::exception_ptr& error) const { std::shared_ptr(load_)->fail(error); }

 private:
  std::shared_ptr<detail::DetachedLoad> load_;
  Deliver deliver_;
};

}  // namespace mayfly
