#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace mayfly::cli {

// A flat map from events' keys, which are hashes already and never zero.
template <class Value>
class KeyTable {
 public:
  // Adds a zeroed value if the key is new.
  Value& operator[](std::uint64_t key) {
    if (4 * size_ >= 3 * slots_.size()) grow();
    Slot& slot = slots_[place_of(key)];
    size_ += std::exchange(slot.key, key) == 0 ? 1U : 0U;
    return slot.value;
  }

  // Zeroed if the key is absent.
  [[nodiscard]] Value get(std::uint64_t key) const { return slots_[place_of(key)].value; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Slot {
    std::uint64_t key = 0;
    Value value{};
  };

  [[nodiscard]] std::size_t place_of(std::uint64_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = key & mask;
    while (slots_[place].key != key && slots_[place].key != 0) place = (place + 1) & mask;
    return place;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.key != 0) slots_[place_of(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::size_t size_ = 0;
};

}  // namespace mayfly::cli
