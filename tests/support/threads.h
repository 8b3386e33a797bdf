#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>
#include <vector>

namespace mayfly::test {

// Calls `work(0)` to `work(count - 1)`, each on a thread of its own, and waits for them.
inline void in_parallel(int count, const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) threads.emplace_back([&work, index] { work(index); });
  for (std::thread& thread : threads) thread.join();
}

inline void on_another_thread(const std::function<void()>& work) {
  in_parallel(1, [&](int /*index*/) { work(); });
}

// Waits for another thread's work. Only a failing test waits for long.
inline bool eventually(const std::function<bool()>& holds) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

// Holds a callback in place until the test lets it go.
class Turnstile {
 public:
  void pass() {
    has_visitor_ = true;
    eventually([&] { return is_open_.load(); });
    has_been_passed_ = true;
  }
  bool await_visitor() {
    return eventually([&] { return has_visitor_.load(); });
  }
  void open() { is_open_ = true; }
  [[nodiscard]] bool has_been_passed() const { return has_been_passed_; }

 private:
  std::atomic<bool> has_visitor_{false};
  std::atomic<bool> is_open_{false};
  std::atomic<bool> has_been_passed_{false};
};

}  // namespace mayfly::test
