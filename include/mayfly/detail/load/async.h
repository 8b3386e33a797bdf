// get_or_load_async.
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include "mayfly/completion.h"
#include "mayfly/detail/load/lead.h"
#include "mayfly/detail/read.h"
#include "mayfly/handle.h"

namespace mayfly::detail {

template <class Types, class Receive>
class TypedReceiver final : public Receiver {
 public:
  explicit TypedReceiver(Receive callback) : receive_(std::move(callback)) {}

  void receive(Answer answer) override {
    const Failure failure = std::move(answer.failure);
    receive_(handle_to<Types>(std::move(answer)), failure ? *failure : std::exception_ptr());
  }

 private:
  Receive receive_;
};

template <class Types>
void complete(DetachedLoad& load, Loaded<typename Types::Value> loaded) {
  const auto with_cache = [&](const Hooks& hooks, Ticket& ticket) {
    deliver_loaded(static_cast<const Types&>(hooks), ticket, loaded);
  };
  const auto without_cache = [&](Draft& draft, const Node& key) {
    if (loaded.value) Types::construct(draft, Types::Item::key_of(key).view(), std::move(*loaded.value));
  };
  load.finish(with_cache, without_cache);
}

template <class Types, class Start, class Receive>
void get_or_load_async(const Types& types, Core& core, typename Types::KeyView key, Start& start,
                       Receive&& receive) {
  using Value = typename Types::Value;
  static_assert(
      std::invocable<Start&, const typename Types::Key&, Completion<Value>>,
      "mayfly: get_or_load_async's second argument must take (const Key&, mayfly::Completion<Value>)");
  static_assert(std::invocable<Receive&, Handle<Value>, std::exception_ptr>,
                "mayfly: get_or_load_async's third argument must take (Handle, std::exception_ptr)");
  const std::uint64_t hash = types.hash_of(core, key);
  Pin hit = find<Access::load>(core, hash, types.matches(key));
  if (is_fresh(core, hit)) {
    DetachedLoad::answer(core, [&] { receive(Types::handle(std::move(hit)), std::exception_ptr()); });
    return;
  }
  const typename Types::Keyed keyed = keyed_for<Types>(key);
  DetachedLoad::begin(
      core, hash, keyed, std::move(hit),
      std::make_unique<TypedReceiver<Types, std::decay_t<Receive>>>(std::forward<Receive>(receive)),
      [&](const std::shared_ptr<DetachedLoad>& load) {
        start(keyed.key.get(), Completion<Value>(load, &complete<Types>));
      });
}

}  // namespace mayfly::detail
