#pragma once

#include <cstdint>
#include <type_traits>

#include "common/keys.h"
#include "speed/job.h"

namespace bench {

// LevelDB and RocksDB store a pointer to a value on the heap. A "packed" variant stores an 8-byte number in
// place of the pointer, which saves them an allocation and works for no larger value.
template <class Kind>
class Boxes {
 public:
  using Value = typename Kind::Value;

  explicit Boxes(const Job& job) : packed_(job.is("packed")) {}

  [[nodiscard]] bool packed() const { return kFitsInPointer && packed_; }

  [[nodiscard]] void* make(typename Kind::View key) const {
    if constexpr (kFitsInPointer) {
      if (packed_) return reinterpret_cast<void*>(Kind::value(key));
    }
    return new Value(Kind::value(key));
  }

  void look_at(const void* box) const {
    keep(packed() ? reinterpret_cast<std::uintptr_t>(box) : Kind::look_at(*static_cast<const Value*>(box)));
  }

  static void destroy(void* box) { delete static_cast<Value*>(box); }

 private:
  static constexpr bool kFitsInPointer = std::is_same_v<Kind, Numbers>;

  bool packed_;
};

}  // namespace bench
