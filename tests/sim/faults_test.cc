// The shipped quadruped under the public controller, with MuJoCo for its hardware.

#include <numbers>

#include "motoric/controller.h"
#include "sim/robot_task.h"
#include "support/support.h"

namespace motoric::sim {
namespace {

class Rig {
 public:
  /// Changes what the controller is told, after the true readings are written.
  using Sabotage = std::function<void(Rig&)>;

  explicit Rig(const Overrides& keys = {})
      : plant_(robot::RobotFile(test::source_path("examples/quadruped/robot.yaml"),
                                {{"reset", "null"}, {"randomize", "null"}, {"push", "null"}}),
               {}),
        controller_(test::source_path("examples/quadruped/policy"),
                    {.policy = {.settings = with_short_ramp(keys), .on_note = [](auto) {}}}) {
    plant_.place(0);
    controller_.command()[0] = 0.5;
    controller_.start();
  }

  /// One period. It checks the limits of the shipped robot file on every target.
  const ControlStatus& step(const Sabotage& sabotage = {}) {
    const robot::Readings& truth = plant_.readings();
    std::ranges::copy(truth.joint_position, reading("joint_position").begin());
    std::ranges::copy(truth.joint_velocity, reading("joint_velocity").begin());
    std::ranges::copy(truth.base.orientation, reading("base_orientation").begin());
    std::ranges::copy(truth.base.linear_velocity, reading("base_linear_velocity").begin());
    std::ranges::copy(truth.base.angular_velocity, reading("base_angular_velocity").begin());
    measured = now += 0.02;
    if (sabotage) sabotage(*this);
    const ControlStatus& status = controller_.step(now, measured);

    robot::Values positions;
    robot::Values kd;
    for (const JointTarget& target : controller_.targets()) {
      EXPECT_EQ(plant_.robot().safety.position.clamp(positions.size(), target.position),
                target.position);
      EXPECT_EQ(target.kp, status.mode == Mode::fallback ? 0 : 50);
      positions.push_back(target.position);
      kd.push_back(target.kd);
    }
    status.mode == Mode::fallback ? plant_.damp(kd) : plant_.drive(positions);
    return status;
  }

  void walk() {
    for (int i = 0; i < 20; ++i) static_cast<void>(step());
    EXPECT_EQ(step().mode, Mode::running);
    EXPECT_TRUE(step().unfamiliar.empty());
  }

  std::span<double> reading(std::string_view name) { return controller_.reading(name); }
  const robot::Readings& truth() const { return plant_.readings(); }

  double now = 0;
  double measured = 0;

 private:
  static Overrides with_short_ramp(Overrides keys) {
    keys["safety.ramp"] = "0.1";
    return keys;
  }

  RobotTask plant_;
  Controller controller_;
};

constexpr std::size_t knee = 5;

void flip_a_knee(Rig& rig) {
  for (const char* name : {"joint_position", "joint_velocity"}) rig.reading(name)[knee] *= -1;
}

Rig::Sabotage in_degrees(const char* name) {
  return [name](Rig& rig) {
    for (double& value : rig.reading(name)) value *= 180 / std::numbers::pi;
  };
}

struct Injection {
  Fault fault;
  std::string culprit;
  Rig::Sabotage sabotage;
  Overrides keys;
};

TEST(Faults, EachEndsInDampingThatOutlastsItsCause) {
  const std::vector<Injection> injections{
      {Fault::invalid_reading, "joint_position[FR_knee]",
       [](Rig& rig) { rig.reading("joint_position")[knee] = NAN; }},
      {Fault::stale_reading, "measured", [](Rig& rig) { rig.measured = 0.3; }},
      {Fault::invalid_time, "now", [](Rig& rig) { rig.measured = rig.now -= 1; }},
      {Fault::missed_deadline, "now", [](Rig& rig) { rig.measured = rig.now += 0.2; }},
      {Fault::position, "FR_knee", flip_a_knee},
      {Fault::velocity, "FR_knee", [](Rig& rig) { rig.reading("joint_velocity")[knee] = -50; }},
      {Fault::tilt, "base_orientation",
       [](Rig& rig) {
         std::ranges::copy(std::array{0.8, 0.6, 0.0, 0.0}, rig.reading("base_orientation").begin());
       }},
      {Fault::unfamiliar,
       "base_linear_velocity[0]",
       [](Rig& rig) { rig.reading("base_linear_velocity")[0] = 5; },
       {{"safety.unfamiliar.then", "stop"}}},
      // It is finite, but not as a float.
      {Fault::policy, "an input holds NaN or infinity, or was not filled",
       [](Rig& rig) { rig.reading("base_linear_velocity")[0] = 1e300; }},
  };
  for (const auto& [fault, culprit, sabotage, keys] : injections) {
    SCOPED_TRACE(describe(fault));
    Rig rig(keys);
    rig.walk();
    for (int i = 0; i < 20 && rig.step(sabotage).mode == Mode::running; ++i) continue;
    for (int i = 0; i < 150; ++i) static_cast<void>(rig.step());

    const ControlStatus& status = rig.step();
    EXPECT_EQ(status.mode, Mode::fallback);
    EXPECT_EQ(status.fault, fault);
    EXPECT_EQ(status.culprit, culprit);
    EXPECT_LT(rig.truth().base.position[2], 0.2);  // It stood at 0.3.
    for (const double velocity : rig.truth().joint_velocity) EXPECT_LT(std::abs(velocity), 1);
  }
}

TEST(Faults, WithNoLimitToGiveThemAwayAWrongSignAndWrongUnitsAreNamedWithinASecond) {
  for (const auto& [sabotage, name] :
       {std::pair{Rig::Sabotage(flip_a_knee), "joint_from_default[FR_knee]"},
        {in_degrees("joint_position"), "joint_from_default["},
        {in_degrees("joint_velocity"), "joint_velocity["},
        {in_degrees("base_angular_velocity"), "base_angular_velocity["}}) {
    Rig rig({{"safety.margin", "1000"}, {"safety.velocity", "null"}});
    std::string first;
    while (first.empty() && rig.now < 1) {
      const ControlStatus& status = rig.step(sabotage);
      if (!status.unfamiliar.empty()) first = status.unfamiliar.front();
    }
    EXPECT_TRUE(first.starts_with(name)) << name << " was taken for '" << first << "'";
  }
}

}  // namespace
}  // namespace motoric::sim
