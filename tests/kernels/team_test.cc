#include "kernels/team.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "support/numbers.h"

namespace motoric::kernels {
namespace {

TEST(Team, RunsEveryTaskOnceAndShowsItsWritesToTheCaller) {
  Random random(1);
  for (const std::size_t size : {1, 2, 5}) {
    Team team(size);
    for (int job = 0; job < 2000; ++job) {
      std::vector<int> runs(test::draw_size(random, 0, 12));
      std::vector<std::size_t> by_thread(size);
      team.for_each(runs.size(), [&](std::size_t task, std::size_t thread) {
        ++runs[task];
        ++by_thread.at(thread);
      });
      ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
    }
  }
}

/// Two tasks that each wait for the other, so that two threads must take part. Returns the worker.
pthread_t meet(Team& team, std::chrono::milliseconds worker_delay = {}) {
  std::atomic<int> arrived = 0;
  pthread_t worker{};
  team.for_each(2, [&](std::size_t, std::size_t thread) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
    if (thread == 0) return;
    std::this_thread::sleep_for(worker_delay);
    worker = pthread_self();
  });
  return worker;
}

TEST(Team, WakesSleepingWorkersAndWaitsForSlowOnes) {
  Team team(2);
  for (int job = 0; job < 5; ++job) {
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    EXPECT_NE(meet(team, std::chrono::milliseconds(3)), pthread_t{});
  }
}

std::atomic<bool> worker_is_held = false;

TEST(Team, FinishesWithoutAWorkerThatCannotRun) {
  Team team(2);
  // A signal handler that does not return stands in for a core that another process has taken.
  std::signal(SIGUSR1, [](int) {
    for (worker_is_held = true; worker_is_held;) {
    }
  });
  pthread_kill(meet(team), SIGUSR1);
  while (!worker_is_held) team.for_each(0, [](std::size_t, std::size_t) {});

  std::vector<std::size_t> threads(100, 9);
  team.for_each(threads.size(),
                [&](std::size_t task, std::size_t thread) { threads[task] = thread; });
  worker_is_held = false;
  EXPECT_EQ(threads, std::vector<std::size_t>(100, 0));
}

}  // namespace
}  // namespace motoric::kernels
