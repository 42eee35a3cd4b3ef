#include "bench_robot.h"
#include "motoric/c.h"
#include "support/watch.h"

namespace motoric {
namespace {

using test::BenchRobot;
using test::Conduct;

TEST(RealTime, NoStepAllocatesLocksOrCallsTheSystemWhileRecordingAndSwapping) {
  ControllerOptions options =
      BenchRobot::with({{"safety.ramp", "0.1"}, {"action.between", "interpolate"}});
  options.log = "log.mcap";
  BenchRobot robot(options);
  robot.controller.start();
  while (!robot.step().acted) continue;
  robot.controller.swap(test::TreeFile::of_family("recurrent_ppo").save());

  // The watched process has no thread that writes, so the queue fills, as when a disk stalls.
  const auto live_through_everything = [&] {
    bool is_right = robot.step().policy == 1 && robot.controller.set_prompt("go on") == Status::ok;
    for (int round = 0; round < 20; ++round) {
      robot.velocity[0] = 1000;
      for (int i = 0; i < 12; ++i) static_cast<void>(robot.step());
      robot.controller.warm();
      is_right &= !robot.step().unfamiliar.empty();
      robot.velocity[0] = NAN;
      is_right &= robot.step().mode == Mode::fallback;
      robot.controller.clear();
      robot.controller.start();
      for (int i = 0; i < 10; ++i) static_cast<void>(robot.wiggle());
    }
    robot.controller.stop();
    while (robot.step().dropped == 0) continue;
    return is_right;
  };
  EXPECT_EQ(test::watch(live_through_everything), Conduct::clean);
}

TEST(RealTime, NorDoesOneWithACameraThroughTheCInterface) {
  const test::ScratchFolder folder;
  const test::TreeFile student = test::TreeFile::of_family("distill");
  motoric_options* options = motoric_options_create();
  motoric_options_set_robot_file(options, folder.write("robot.yaml", test::three_joints).c_str());
  motoric_options_set_log(options, (folder.path() / "log.mcap").c_str());
  motoric_options_set_notes(options, [](const char*, void*) {}, nullptr);
  motoric_options_set(options, "observation",
                      "[{term: constant, value: [1, 2, 3, 4, 5, 6, 7]}, "
                      "{term: depth_camera, camera: eye, size: [8, 8]}]");
  motoric_controller* controller = motoric_controller_open(student.save().c_str(), options);
  motoric_options_destroy(options);
  ASSERT_NE(controller, nullptr) << motoric_error();
  std::fill_n(motoric_controller_reading(controller, "joint_position", nullptr), 3, 0.0);
  std::size_t pixels = 0;
  float* depth = motoric_controller_image(controller, "eye", &pixels);

  const auto look = [&] {
    std::fill_n(depth, pixels, INFINITY);
    motoric_controller_start(controller);
    const bool has_acted = motoric_controller_step(controller, 0, 0)->acted;
    depth[5] = NAN;
    const motoric_control_status* status = motoric_controller_step(controller, 0.02, 0.02);
    return has_acted && status->fault == MOTORIC_FAULT_INVALID_READING &&
           std::string_view(status->culprit) == "eye";
  };
  EXPECT_EQ(test::watch(look), Conduct::clean);
  motoric_controller_destroy(controller);
}

}  // namespace
}  // namespace motoric
