// The write path. The caller constructs its entry in a Draft, outside every lock, and the compiled code links
// it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "mayfly/detail/core.h"
#include "mayfly/detail/store/pin.h"
#include "mayfly/options.h"

namespace mayfly::detail {

// A node that is not in the cache yet. It is freed unless a write takes it.
struct Draft {
  // `given` is null for the cache's defaults.
  [[gnu::always_inline]] Draft(Core& core, std::uint64_t key_hash, const PutOptions* given,
                               bool has_value = true)
      : nodes(core.nodes),
        writer(core.direct_reader(*current_thread)),
        options(given),
        hash(key_hash),
        shape(core.default_shape) {
    if (given == nullptr && has_value && writer != nullptr && writer->ready.node != nullptr) [[likely]] {
      node = std::exchange(writer->ready.node, nullptr);
      number = writer->ready.number;
    } else {
      allocate(core, has_value);
    }
  }
  // For a node that will never be stored. Its cache may be gone.
  Draft(NodeMap& map, Shape its_shape);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  [[gnu::always_inline]] ~Draft() {
    if (number == kNoNode) return;
    if (is_built) {
      nodes->release(number);
    } else {
      nodes->deallocate(number);
    }
  }

  // The entry, kept alive outside the cache.
  Pin into_pin() { return {*nodes, Claim::by_count(node, std::exchange(number, kNoNode))}; }

  NodeMap* nodes;
  Reader* writer = nullptr;
  const PutOptions* options = nullptr;
  std::uint64_t hash = 0;
  Node* node;
  std::size_t measure =
      0;  // the weigher's answer if there is a weigher; otherwise the heap that the entry owns
  NodeNumber number;
  Shape shape = 0;
  bool is_built = false;

 private:
  void allocate(Core& core, bool has_value);
};

enum class Stored : std::uint8_t { yes, refused, conflict };

// `expected` is a node that the caller keeps alive, or kNoNode for "no live value".
bool store(Core& core, Draft& draft);
Stored store_if(Core& core, Draft& draft, NodeNumber expected, Pin* stored);
bool erase_if_unchanged(Core& core, const Probe& probe, NodeNumber expected);

// Returns whether there was a live value, and pins it if `taken` is given.
bool erase(Core& core, const Probe& probe, Pin* taken);

// Counts a compute's lost races. Throws std::logic_error once it is clear that its own function wins them.
void note_conflict(Core& core, std::uint64_t hash, unsigned& own_conflicts);

bool set_ttl(Core& core, const Probe& probe, Duration ttl);
std::optional<std::chrono::nanoseconds> remaining_ttl(Core& core, const Probe& probe);
std::chrono::nanoseconds offered_ttl(Core& core, Draft& draft);

}  // namespace mayfly::detail
