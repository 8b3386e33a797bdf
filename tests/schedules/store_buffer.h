#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace simulator {

// A processor's stores that other processors cannot see yet. They reach memory in order, as on x86.
class StoreBuffer {
 public:
  void add(void* place, std::uint64_t bits, std::size_t size) {
    if (count_ == stores_.size()) drain_one();
    stores_[count_++] = {.place = static_cast<char*>(place), .bits = bits, .size = size};
  }

  // Overwrites `value` if a store to `place` is waiting.
  void forward(const void* place, void* value) const {
    for (std::size_t index = 0; index < count_; ++index) {
      if (stores_[index].place == place) std::memcpy(value, &stores_[index].bits, stores_[index].size);
    }
  }

  void drain_one() {
    if (count_ == 0) return;
    std::memcpy(stores_[0].place, &stores_[0].bits, stores_[0].size);
    std::memmove(stores_.data(), &stores_[1], --count_ * sizeof(Store));
  }

  void drain() {
    while (count_ != 0) drain_one();
  }

  // Plain writes go straight to memory, so no older store may land on top of one.
  void drain_before_write(const void* start, std::size_t size) {
    const auto* const first = static_cast<const char*>(start);
    for (std::size_t index = 0; index < count_; ++index) {
      if (stores_[index].place < first + size && first < stores_[index].place + stores_[index].size) drain();
    }
  }

 private:
  struct Store {
    char* place;
    std::uint64_t bits;
    std::size_t size;
  };

  std::array<Store, 12> stores_{};
  std::size_t count_ = 0;
};

}  // namespace simulator
