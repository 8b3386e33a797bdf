#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <deque>

#include "fixture.h"
#include "peer.h"

namespace rig {
namespace {

using Fleet = WithServer;

TEST_F(Fleet, RacingProcessesLeaveNoStaleCopy) {
  std::deque<Process> racers;
  for (int count = 0; count < kRacers; ++count) racers.emplace_back(peer_command("race", server));
  for (Process& racer : racers) EXPECT_EQ(racer.wait(), 0);
  EXPECT_GT(server.number({"GET", "copies checked"}), 0);
}

TEST_F(Fleet, AForkedChildGetsConnectionsOfItsOwn) {
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr)
    GTEST_SKIP() << "ThreadSanitizer allows no thread after a fork";
  set_raw("k", stored_value("old"));
  Shared cache(options);
  ASSERT_TRUE(holds_near(cache, "k", "old"));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    set_raw("k", stored_value("new"));
    EXPECT_EQ(read(cache, "k"), "new");
    expect_working(cache, server, "child");
    {
      const Shared closed = std::move(cache);
    }
    _exit(HasFailure() ? 1 : 0);
  }
  expect_working(cache, server, "parent");
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  expect_working(cache, server, "parent");
  EXPECT_EQ(cache.stats().shared.connections_lost, 0U);
}

}  // namespace
}  // namespace rig
