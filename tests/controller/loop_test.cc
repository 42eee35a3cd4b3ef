#include <thread>

#include "bench_robot.h"

namespace motoric {
namespace {

// A busy machine may make a loop late, but never early, and so only that is tested.
TEST(Loop, EachReturnIsInThePeriodOfItsOwnDeadline) {
  constexpr double period = 0.002;
  test::BenchRobot robot;
  robot.controller.start();
  Loop loop({.period = period});
  const double start = loop.wait();
  for (int turn = 1; turn <= 60; ++turn) {
    if (turn == 30) std::this_thread::sleep_for(std::chrono::milliseconds(11));
    const double now = loop.wait(robot.controller);
    const double due = start + static_cast<double>(turn + loop.missed()) * period;
    EXPECT_GE(now, due - 1e-7);
    EXPECT_LT(now, due + period + 1e-7);
    static_cast<void>(robot.step());
  }
  EXPECT_GE(loop.missed(), 4U);
}

TEST(Loop, WhatTheSystemRefusesIsANoteAndNonsenseIsAnError) {
  std::string notes;
  Loop({.period = 1, .core = 1000, .on_note = [&](std::string_view note) { notes += note; }});
  EXPECT_NE(notes.find("refuses core 1000"), std::string::npos);
  EXPECT_TRUE(test::fails_with([] { Loop({}); }, {"period", "seconds"}));
  EXPECT_TRUE(test::fails_with([] { Loop({.period = 1, .priority = 100}); }, {"1 to 99"}));
}

}  // namespace
}  // namespace motoric
