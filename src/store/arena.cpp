#include "store/arena.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <new>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "store/block.h"

namespace mayfly::detail {

namespace {

constexpr std::size_t kFirstRunBytes = 1024;
constexpr std::size_t kLargestRunBytes = std::size_t{1} << 31;
constexpr std::size_t kSlabBytes = std::size_t{64} << 10;
constexpr std::size_t kTrimStepBytes = std::size_t{4} << 20;

std::size_t nodes_in(std::size_t bytes, std::size_t stride) {
  return std::bit_floor(std::max<std::size_t>(1, bytes / stride));
}

std::uint64_t new_hazard_prefix() {
  static std::atomic<std::uint32_t> caches{0};
  const std::uint32_t nonzero = (caches.fetch_add(1, std::memory_order_relaxed) << 1) | 1;
  return std::uint64_t{nonzero} << std::numeric_limits<NodeNumber>::digits;
}

}  // namespace

[[gnu::noinline]] void NodeMap::release(NodeNumber number) noexcept {
  if (!Arena::drop_reference(*node(number))) return;
  static_cast<Arena*>(this)->destroy(NodeRef(*this, number));
  deallocate(number);
}

void NodeMap::deallocate(NodeNumber number) noexcept {
  NodeList list;
  list.push({.node = std::construct_at(node(number)), .number = number});
  static_cast<Arena*>(this)->give_back(list);
}

Arena::Arena(const Layout& layout) : NodeMap(new_hazard_prefix()), layout_(layout) {}

Arena::~Arena() {
  for (Run& run : runs_) free_run(run);
}

void Arena::keep(std::uint64_t name) noexcept {
  node(static_cast<NodeNumber>(name))->references.fetch_add(1, std::memory_order_relaxed);
}

void Arena::take(Shape shape, std::uint32_t wanted, NodeList& list) {
  const Lock lock(mutex_);
  if (open_[shape] == nullptr) add_run(shape);
  for (; wanted != 0 && open_[shape] != nullptr; --wanted) {
    Slab& slab = *open_[shape];
    if (slab.free.empty()) {
      const NodeNumber number = slab.first + slab.carved++;
      list.push({.node = std::construct_at(node(number)), .number = number});
    } else {
      list.push(slab.free.pop());
    }
    ++used_;
    if (runs_[slab.first >> kIndexBits].is_full(slab)) open_[shape] = slab.next_open;
  }
}

void Arena::give_back(NodeList& list, std::uint32_t kept) noexcept {
  if (list.size() <= kept) return;
  {
    const Lock lock(mutex_);
    while (list.size() > kept) {
      const NodePlace place = list.pop();
      Run& run = runs_[place.number >> kIndexBits];
      Slab& slab = run.slabs[(place.number & kIndexMask) >> run.slab_bits];
      if (run.is_full(slab)) slab.next_open = std::exchange(open_[run.shape], &slab);
      slab.free.push(place);
      has_empty_slabs_ |= slab.used() == 0;
      --used_;
    }
    if (!closed_ || used_ != 0) return;
  }
  delete this;
}

void Arena::close() noexcept {
  {
    const Lock lock(mutex_);
    closed_ = true;
    if (used_ != 0) {
      for (Run& run : runs_) trim_run(run, std::numeric_limits<std::size_t>::max());
      list_open_slabs();
      return;
    }
  }
  delete this;
}

void Arena::add_run(Shape shape) {
  const std::size_t stride = layout_.stride(shape);
  std::size_t held = 0;
  for (const Run& run : runs_) held += run.shape == shape ? run.bytes() : 0;
  const std::size_t nodes = std::min<std::size_t>(
      nodes_in(std::clamp(held, kFirstRunBytes, kLargestRunBytes), stride), kIndexMask + 1);
  const std::size_t slab_nodes = std::min(nodes, nodes_in(kSlabBytes, stride));

  std::size_t index = 1;
  while (index < runs_.size() && runs_[index].memory != nullptr) ++index;
  if (index == kExtents) throw std::length_error("mayfly: the cache has too many entries");
  if (index >= runs_.size()) runs_.resize(index + 1);

  std::vector<Slab> slabs(nodes / slab_nodes);
  std::byte* const memory =
      allocate_block(lead_in(shape) + (nodes * stride), layout_.type().alignment) + lead_in(shape);
  const std::size_t first = index << kIndexBits;
  for (std::size_t slab = slabs.size(); slab-- != 0;) {
    slabs[slab].first = static_cast<NodeNumber>(first + (slab * slab_nodes));
    slabs[slab].next_open = std::exchange(open_[shape], &slabs[slab]);
  }
  runs_[index] = {.memory = memory,
                  .slab_bytes = slab_nodes * stride,
                  .slab_bits = static_cast<unsigned>(std::countr_zero(slab_nodes)),
                  .shape = shape,
                  .slabs = std::move(slabs)};

  Extent& added = extent(index);
  added.origin.store(std::bit_cast<std::uintptr_t>(memory) + layout_.prefix(shape) - (first * stride),
                     std::memory_order_relaxed);
  added.stride.store(static_cast<std::uint32_t>(stride), std::memory_order_relaxed);
  added.shape = shape;
}

void Arena::free_run(Run& run) noexcept {
  if (run.memory == nullptr) return;
  ASAN_UNPOISON_MEMORY_REGION(run.memory, run.bytes());
  free_block(run.memory - lead_in(run.shape), lead_in(run.shape) + run.bytes(), layout_.type().alignment);
  run = {};
}

bool Arena::trim() noexcept {
  const Lock lock(mutex_);
  if (!has_empty_slabs_) return false;
  std::size_t freed = 0;
  for (Run& run : runs_) {
    if (freed < kTrimStepBytes) freed += trim_run(run, kTrimStepBytes - freed);
  }
  list_open_slabs();
  has_empty_slabs_ = freed >= kTrimStepBytes;
  return has_empty_slabs_;
}

std::size_t Arena::trim_run(Run& run, std::size_t budget) noexcept {
  std::size_t freed = 0;
  bool is_blank = true;
  for (std::size_t start = 0; start < run.slabs.size();) {
    // Neighbours go back together, since a page may straddle them.
    std::size_t end = start;
    std::size_t newly_freed = 0;
    for (; end < run.slabs.size() && run.slabs[end].used() == 0 && freed + newly_freed < budget; ++end) {
      newly_freed += std::exchange(run.slabs[end].carved, 0) != 0 ? run.slab_bytes : 0;
      run.slabs[end].free = {};
    }
    if (newly_freed != 0) {
      platform::give_back_pages(run.memory + (start * run.slab_bytes), (end - start) * run.slab_bytes);
    }
    freed += newly_freed;
    is_blank &= end == run.slabs.size();
    start = end + 1;
  }
  if (is_blank) free_run(run);
  return freed;
}

// Slabs with pages in memory come first, then the lowest.
void Arena::list_open_slabs() noexcept {
  open_ = {};
  for (const bool resident : {false, true}) {
    for (Run& run : std::views::reverse(runs_)) {
      for (Slab& slab : std::views::reverse(run.slabs)) {
        if (run.is_full(slab) || (slab.carved != 0) != resident) continue;
        slab.next_open = std::exchange(open_[run.shape], &slab);
      }
    }
  }
}

}  // namespace mayfly::detail
