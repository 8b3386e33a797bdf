#include "store/table.h"

#include <algorithm>

namespace mayfly::detail {

namespace {

void copy_entry(Position position, const Chain& to, SpareBuckets& spares) {
  to.insert(position.tag(), position.number(), position.usage().load(std::memory_order_relaxed), spares);
}

}  // namespace

Table::Moved Table::split(SpareBuckets& spares) {
  const std::uint32_t added = chains();
  const TableExtent grown = index_.extent().resized(added + 1);
  index_.buckets.reserve(std::size_t{added} + 1);
  resident_ = std::max(resident_, added + 1);

  Moved moved{.from = Chain::lock(index_, parent_of(added)), .to = Chain::lock(index_, added)};
  overflow_.stock(spares, moved.from.length());
  const auto moves = [&](Position position) {
    return grown.bucket_of(nodes_.node(position.number())->hash) == added;
  };
  moved.from.for_each([&](Position position) {
    if (moves(position)) copy_entry(position, moved.to, spares);
  });
  index_.current_extent.store(grown);
  moved.from.sift([&](Position position) {
    if (!moves(position)) return false;
    moved.from.erase(position, spares);
    return true;
  });
  return moved;
}

Table::Moved Table::merge(SpareBuckets& spares) {
  const std::uint32_t last = chains() - 1;
  Moved moved{.from = Chain::lock(index_, last), .to = Chain::lock(index_, parent_of(last))};
  overflow_.stock(spares, moved.from.length());
  moved.from.for_each([&](Position position) { copy_entry(position, moved.to, spares); });
  index_.current_extent.store(index_.extent().resized(last));
  moved.from.sift([&](Position position) {
    moved.from.erase(position, spares);
    return true;
  });
  return moved;
}

Table::Span Table::trim() {
  constexpr std::uint32_t kStep = std::uint32_t{1} << 16;
  const Span span{.first = std::max(chains(), (resident_ - 1) / kStep * kStep), .last = resident_};
  index_.buckets.give_back(span.first, span.last);
  resident_ = span.first;
  return span;
}

}  // namespace mayfly::detail
