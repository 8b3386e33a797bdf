#pragma once

#include <cstddef>
#include <vector>

namespace bench {

// A binary min-heap of entries by `deadline`. Each entry keeps its `heap_index`, so any one can be removed.
template <class Entry>
class DeadlineHeap {
 public:
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] Entry& soonest() const { return *entries_.front(); }

  void push(Entry& entry) {
    entry.heap_index = entries_.size();
    entries_.push_back(&entry);
    reorder(entry);
  }

  void remove(const Entry& entry) {
    Entry& last = *entries_.back();
    entries_.pop_back();
    if (&last == &entry) return;
    last.heap_index = entry.heap_index;
    reorder(last);
  }

  // Call after changing the entry's deadline.
  void reorder(Entry& entry) {
    std::size_t hole = entry.heap_index;
    while (hole > 0 && entry.deadline < entries_[(hole - 1) / 2]->deadline) hole = fill(hole, (hole - 1) / 2);
    for (std::size_t child = 2 * hole + 1; child < entries_.size(); child = 2 * hole + 1) {
      if (child + 1 < entries_.size() && entries_[child + 1]->deadline < entries_[child]->deadline) ++child;
      if (entry.deadline <= entries_[child]->deadline) break;
      hole = fill(hole, child);
    }
    place(entry, hole);
  }

 private:
  void place(Entry& entry, std::size_t index) {
    entries_[index] = &entry;
    entry.heap_index = index;
  }

  // Returns the new hole.
  std::size_t fill(std::size_t hole, std::size_t from) {
    place(*entries_[from], hole);
    return from;
  }

  std::vector<Entry*> entries_;
};

}  // namespace bench
