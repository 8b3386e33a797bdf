// Where a cache's nodes live.
//
// Each shape has runs of memory that double in size. A run is cut into slabs, and a slab whose nodes are all
// free can go back to the system. Threads take and return nodes in batches, through their Stash.
//
// The arena deletes itself once its cache has closed it and the last node is back.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "mayfly/detail/store/node.h"
#include "store/layout.h"
#include "store/node_list.h"
#include "sync/mutex.h"
#include "sync/threads.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

namespace mayfly::detail {

class Arena final : public NodeMap, public Keeper {
 public:
  struct Close {
    void operator()(Arena* arena) const noexcept { arena->close(); }
  };
  using Owned = std::unique_ptr<Arena, Close>;

  static Owned make(const Layout& layout) { return Owned(new Arena(layout)); }

  ~Arena() override;

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] bool names_own_node(std::uint64_t name) const {
    return hazard_name(static_cast<NodeNumber>(name)) == name;
  }

  // Starts fetching what removing and destroying an entry reads: its nearest field, and its first lines. The
  // number may be stale.
  void prefetch_to_remove(NodeNumber number) const {
    const auto start = std::bit_cast<std::uintptr_t>(node(number));
    __builtin_prefetch(std::bit_cast<const void*>(start), 1);
    if (layout_.type().destroy == nullptr && !layout_.features().lru_links) return;
    __builtin_prefetch(std::bit_cast<const void*>(start - 1), 1);
    __builtin_prefetch(std::bit_cast<const void*>(start + std::min(layout_.type().size - 1, kCacheLine)), 1);
    __builtin_prefetch(std::bit_cast<const void*>(start + std::min(layout_.type().size, 2 * kCacheLine) - 1),
                       1);
  }

  // Adds between one and `wanted` free nodes to `list`.
  void take(Shape shape, std::uint32_t wanted, NodeList& list);
  // Takes back the free nodes of `list`, leaving `kept` there.
  void give_back(NodeList& list, std::uint32_t kept = 0) noexcept;
  // Returns some empty slabs to the system. True if more remain.
  bool trim() noexcept;

  // Drops a counted reference. True if it was the last, so that the caller must destroy the entry.
  static bool drop_reference(Node& node) {
    // Both acquires pair with the other holders' decrements.
    return node.references.load(std::memory_order_acquire) == 1 ||
           node.references.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  [[nodiscard]] bool runs_destructors(Shape shape) const {
    return layout_.type().destroy != nullptr || (shape & kNoValue) != 0;
  }

  // Runs the entry's destructors, and leaves a bare Node for a NodeList.
  void destroy(const NodeRef& ref) const noexcept {
    if (runs_destructors(ref.shape)) {
      if (!ref.has_value()) delete layout_.error(ref);
      if (layout_.type().destroy != nullptr) layout_.type().destroy(*ref.node, ref.has_value());
      std::construct_at(ref.node);
    }
    ASAN_POISON_MEMORY_REGION(ref.node + 1, payload(ref.shape));
  }

  // Call on a free node before constructing an entry in it.
  void prepare(const NodeRef& ref) const {
    ASAN_UNPOISON_MEMORY_REGION(ref.node + 1, payload(ref.shape));
    if (!ref.has_value()) [[unlikely]] {
      layout_.error(ref) = nullptr;
    }
  }

  void keep(std::uint64_t name) noexcept override;
  void let_go(std::uint64_t name) noexcept override { release(static_cast<NodeNumber>(name)); }

 private:
  struct Slab {
    NodeList free;
    std::uint32_t carved = 0;  // nodes that have been handed out since its pages were last given back
    NodeNumber first = kNoNode;
    Slab* next_open = nullptr;

    [[nodiscard]] std::uint32_t used() const { return carved - free.size(); }
  };

  struct Run {
    std::byte* memory = nullptr;
    std::size_t slab_bytes = 0;
    unsigned slab_bits = 0;  // a slab has 2^slab_bits nodes
    Shape shape = 0;
    std::vector<Slab> slabs;

    [[nodiscard]] std::size_t bytes() const { return slab_bytes * slabs.size(); }
    [[nodiscard]] bool is_full(const Slab& slab) const { return slab.used() == 1U << slab_bits; }
  };

  explicit Arena(const Layout& layout);

  [[nodiscard]] std::size_t payload(Shape shape) const {
    return layout_.stride(shape) - layout_.prefix(shape) - sizeof(Node);
  }

  // Puts a run's first Node at the start of a cache line, so that fewer hits read two lines.
  [[nodiscard]] std::size_t lead_in(Shape shape) const { return (0 - layout_.prefix(shape)) % kCacheLine; }

  void close() noexcept;
  void add_run(Shape shape) MAYFLY_REQUIRES(mutex_);
  void free_run(Run& run) noexcept MAYFLY_REQUIRES(mutex_);
  std::size_t trim_run(Run& run, std::size_t budget) noexcept MAYFLY_REQUIRES(mutex_);
  void list_open_slabs() noexcept MAYFLY_REQUIRES(mutex_);

  const Layout layout_;
  alignas(kCacheLine) Mutex mutex_;
  std::vector<Run> runs_ MAYFLY_GUARDED_BY(mutex_);                 // by extent; the first is never used
  std::array<Slab*, kShapes> open_ MAYFLY_GUARDED_BY(mutex_) = {};  // the slabs that are not full
  std::size_t used_ MAYFLY_GUARDED_BY(mutex_) = 0;
  bool has_empty_slabs_ MAYFLY_GUARDED_BY(mutex_) = false;
  bool closed_ MAYFLY_GUARDED_BY(mutex_) = false;
};

}  // namespace mayfly::detail
