#include "sim/ground.h"

#include <fmt/core.h>

#include <cmath>

#include "sim/robot_task.h"
#include "support/support.h"

namespace motoric::sim {
namespace {

// The trunk is 1 m up at (2, 1), turned a quarter to the left, and then pitched and rolled. So a
// point (x, y) of its yaw frame lies at (2 − y, 1 + x).
constexpr std::string_view ground_scene = R"(<mujoco>
  <compiler eulerseq="zyx"/>
  <asset>
    <material name="glass" rgba="1 1 1 0"/>
    <hfield name="bank" nrow="2" ncol="3" size="2 2 0.8 0.1" elevation="0 1 2 0 1 2"/>
    <mesh name="pyramid" vertex="-1 -1 0  1 -1 0  1 1 0  -1 1 0  0 0 1"/>
  </asset>
  <worldbody>
    <body name="trunk" pos="2 1 1" euler="90 20 30">
      <freejoint/><geom name="trunk" size="0.2"/><body><joint name="leg"/><geom size="0.3"/></body>
    </body>
    {}
  </worldbody>
  {}
</mujoco>)";

constexpr std::string_view ground_robot = R"(version: 1
control_period: 0.02
joints: {names: leg}
action: {type: control}
observation: [{term: height_map, x: 0, y: 0}]
)";

/// The first observation, in a scene with `scenery` in its world.
std::vector<float> look(const std::string& scenery, const Overrides& overrides = {},
                        const std::string& sections = "") {
  const test::ScratchFolder folder;
  const std::string actuator = "<actuator><motor joint='leg'/></actuator>";
  RobotTask task(
      robot::RobotFile(folder.write("robot.yaml", ground_robot), overrides),
      folder.write("scene.xml", fmt::format(ground_scene, scenery, actuator + sections)));
  task.reset(0);
  return {task.observation().begin(), task.observation().end()};
}

const std::string plane = "<geom type='plane' size='0.1 0.1 1'/>";

TEST(Ground, ATurnedAndTiltedBaseSeesABoxAndASlopeWhereTheyAre) {
  // The box is taller than the base, and ahead on its right. The slope rises from x = 1.5 by 3 in
  // 4 towards −x, which is the base's left.
  const std::vector<float> seen =
      look(plane + "<geom type='box' pos='3 2 0' size='0.2 0.2 1.5'/>" +
               "<geom type='plane' pos='1.5 0 0' zaxis='3 0 4' size='1 1 1'/>",
           {{"observation",
             "[{term: height_map, x: {from: 0, to: 1, count: 2}, y: {from: -1, to: 2, count: 4}, "
             "fastest: y}]"}});
  const std::vector<float> expected{1, 1, 0.625, -0.125, -0.5, 1, 0.625, -0.125};
  ASSERT_EQ(seen.size(), expected.size());
  for (std::size_t i = 0; i < seen.size(); ++i) EXPECT_NEAR(seen[i], expected[i], 1e-6) << i;
}

TEST(Ground, IsWhatCollidesAndCannotMoveHoweverItIsDrawn) {
  const auto box = [](std::string_view attributes) {
    return fmt::format("<geom name='box' type='box' pos='2 1 0' size='1 1 0.25' {}/>", attributes);
  };
  const std::string ghost = box("contype='0' conaffinity='0'");
  for (const std::string& ground :
       {box("group='5'"), box("rgba='0 0 0 0'"), box("material='glass'"), box("contype='0'"),
        "<body><body>" + box("") + "</body></body>", "<body mocap='true'>" + box("") + "</body>"}) {
    EXPECT_FLOAT_EQ(look(plane + ground)[0], 0.75) << ground;
  }
  for (const std::string& other : {ghost, "<body><freejoint/>" + box("") + "</body>",
                                   "<body><joint/><body>" + box("") + "</body></body>"}) {
    EXPECT_FLOAT_EQ(look(plane + other)[0], 1) << other;
  }
  const std::string pair = "<contact><pair geom1='box' geom2='trunk'/></contact>";
  EXPECT_FLOAT_EQ(look(plane + ghost, {}, pair)[0], 0.75);

  const std::string arm =
      "<body>" + box("") + "<body><joint name='arm'/><geom size='1'/></body></body>";
  EXPECT_FLOAT_EQ(look(plane + arm, {{"joints.names", "[leg, arm]"}, {"action.joints", "leg"}})[0],
                  1);
}

TEST(Ground, NoRaySlipsBetweenTheTrianglesOfAHeightFieldOrAMesh) {
  const std::string axis = "{from: -0.9, to: 0.9, count: 19}";
  const Overrides grid{
      {"observation", fmt::format("[{{term: height_map, x: {0}, y: {0}, fastest: x}}]", axis)}};
  const std::vector<float> bank = look("<geom type='hfield' hfield='bank' pos='2 1 0'/>", grid);
  const std::vector<float> pyramid = look("<geom type='mesh' mesh='pyramid' pos='2 1 0'/>", grid);
  for (int row = 0, i = 0; row < 19; ++row) {
    for (int column = 0; column < 19; ++column, ++i) {
      const double x = -0.9 + 0.1 * column;
      const double y = -0.9 + 0.1 * row;
      EXPECT_NEAR(bank[i], 1 - 0.2 * (2 - y), 1e-6) << i;
      EXPECT_NEAR(pyramid[i], std::max(std::abs(x), std::abs(y)), 1e-6) << i;
    }
  }
}

TEST(Ground, LiesAtTheEndOfARayThatHitsNothing) {
  EXPECT_EQ(look("")[0], Ground::reach);
  EXPECT_EQ(look("<geom type='plane' pos='0 0 -99' size='1 1 1'/>")[0], Ground::reach);
}

}  // namespace
}  // namespace motoric::sim
