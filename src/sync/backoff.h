#pragma once

namespace mayfly::detail {

// Waits for another thread: by spinning while it is likely to be running, then by yielding, then by sleeping.
class Backoff {
 public:
  void wait();

 private:
  unsigned rounds_ = 0;
};

}  // namespace mayfly::detail
