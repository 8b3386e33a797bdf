#include "common/process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "common/measure.h"

namespace bench {
namespace {

// An exception ends the child with its message, and never unwinds into the parent's code.
[[noreturn]] void run_child(const std::function<std::vector<double>()>& work, int output) noexcept {
  become_multithreaded();
  for (const double number : work()) {
    if (write(output, &number, sizeof number) != sizeof number) std::_Exit(EXIT_FAILURE);
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

std::vector<double> in_fresh_process(const std::function<std::vector<double>()>& work) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  const auto [input, output] = ends;
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child == 0) run_child(work, output);

  close(output);
  std::vector<double> numbers;
  for (double number = 0; read(input, &number, sizeof number) == sizeof number;) numbers.push_back(number);
  close(input);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) throw std::runtime_error("a measurement failed");
  return numbers;
}

}  // namespace bench
