#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>

namespace mayfly::test {

inline constexpr int kCannotRunHere = 77;  // as a child's exit code

// Runs part of a test in a child process. GoogleTest runs suites named ...DeathTest first, so a child of
// theirs starts with one thread and a library that has never been used.
inline void in_child(const std::function<void()>& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(120);
    work();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kCannotRunHere) GTEST_SKIP() << "this system cannot run it";
  EXPECT_EQ(status, 0);
}

}  // namespace mayfly::test
