#include <fmt/core.h>

#include <cmath>

#include "sim/robot_task.h"
#include "support/support.h"

namespace motoric::sim {
namespace {

using test::fails_with;

// The eye is inside the head, 1 m up, and looks down. The neck turns it about the world's y.
constexpr std::string_view camera_scene = R"(<mujoco>
  <asset>
    <material name="red" rgba="1 0 0 1"/>
    <hfield name="bank" nrow="3" ncol="3" size="0.4 0.4 0.3 0.1" elevation="0 1 2 3 1 0 0 4 2"/>
    <mesh name="pyramid" vertex="-.2 -.2 0  .2 -.2 0  .3 .2 0  -.2 .2 0  0 0 .4"/>
  </asset>
  <worldbody>
    <body pos="0 0 1">
      <joint name="neck" axis="0 1 0"/><geom size="0.1"/><camera name="eye" fovy="90" {}/>
    </body>
    {}
  </worldbody>
  <actuator><motor joint="neck"/></actuator>
</mujoco>)";

constexpr std::string_view camera_robot = R"(version: 1
control_period: 0.02
joints: {names: neck}
action: {type: control}
observation:
  - {term: joint_position}
  - {term: depth_camera, name: depth, camera: eye, size: [2, 4]}
  - {term: colour_camera, camera: eye, size: 1}
)";

const std::string floor_geom = "<geom type='plane' size='0 0 1'/>";

std::unique_ptr<RobotTask> make(const std::string& scenery, const Overrides& overrides = {},
                                const std::string& lens = "") {
  const test::ScratchFolder folder;
  auto task = std::make_unique<RobotTask>(
      robot::RobotFile(folder.write("robot.yaml", camera_robot), overrides),
      folder.write("scene.xml", fmt::format(camera_scene, lens, scenery)));
  task->reset(0);
  return task;
}

using Image = std::vector<float>;

Image look(Task& task, std::size_t camera = 0) {
  Image image(task.cameras()[camera].size());
  task.look(camera, image);
  return image;
}

std::vector<std::byte> save(Task& task) {
  auto measure = robot::StateExchange::measuring();
  task.exchange_state(measure);
  std::vector<std::byte> row(measure.size());
  auto saving = robot::StateExchange::saving(row);
  task.exchange_state(saving);
  return row;
}

// The pixels' rays meet the floor at x = −1.5, −0.5, 0.5, 1.5 and y = 0.5, −0.5.
const std::string pillar = "<geom type='box' pos='0.75 0.25 0' size='0.1 0.1 0.5' group='4'/>";

TEST(Cameras, DepthIsAlongTheAxisWithRowZeroAtTheTop) {
  const auto task = make(floor_geom + pillar, {{"observation.depth.groups", "[0, 4]"}});
  EXPECT_EQ(look(*task), Image({1, 1, 1, 0.5, 1, 1, 1, 1}));
  EXPECT_EQ(task->width(), 1U);
  EXPECT_EQ(look(*make(floor_geom + pillar)), Image(8, 1));
}

TEST(Cameras, DepthIsBoundedByTheRangeAndThenScaledAndClipped) {
  const std::string tile = "<geom type='plane' size='1 1 1'/>";
  const Overrides term{{"observation.depth.groups", "[0, 4]"},
                       {"observation.depth.range", "[0.1, 3]"},
                       {"observation.depth.offset", "1"},
                       {"observation.depth.scale", "-2"},
                       {"observation.depth.clip", "[-5, 0.75]"}};
  EXPECT_EQ(look(*make(tile + pillar, term)), Image({-4, 0, 0, 0.75, -4, 0, 0, -4}));
}

TEST(Cameras, ALensGivesThePixelsTheirOwnShapeAndCentre) {
  // As in MuJoCo's renderer, the columns' rays have the slopes −0.25, 0.25, 0.75 and 1.25.
  const std::string step = "<geom type='box' pos='0.375 0 0' size='0.05 1 0.5'/>";
  const std::string lens = "sensorsize='2 2' focal='1 1' principal='0.5 0' resolution='4 2'";
  std::string xml = fmt::format(camera_scene, lens, floor_geom + step);
  xml.erase(xml.find("fovy"), 9);
  const test::ScratchFolder folder;
  RobotTask task(robot::RobotFile(folder.write("robot.yaml", camera_robot), {}),
                 folder.write("scene.xml", xml));
  task.reset(0);
  EXPECT_EQ(look(task), Image({1, 1, 0.5, 1, 1, 1, 0.5, 1}));
}

TEST(Cameras, ColourIsTheGeomsOwnOrElseItsMaterials) {
  const auto colour = [](std::string_view paint) {
    return look(*make(fmt::format("<geom type='plane' size='0 0 1' {}/>", paint)), 1);
  };
  EXPECT_EQ(colour("material='red'"), Image({255, 0, 0}));
  EXPECT_EQ(colour("material='red' rgba='0 0.2 1 1'"), Image({0, 51, 255}));
  EXPECT_EQ(colour("rgba='1 1 1 0'"), Image({0, 0, 0}));
  EXPECT_EQ(colour("rgba='1 1 1 1' zaxis='3 0 4'"),
            Image(3, std::round(255 * (0.35F + 0.65F * 0.8F))));
}

TEST(Cameras, AMovingCameraSeesEveryShapeAsMuJoCosOwnRaysDo) {
  constexpr std::size_t rows = 12;
  constexpr std::size_t columns = 20;
  Random random(1);
  std::string scenery = floor_geom;
  for (const char* shape :
       {"type='mesh' mesh='pyramid'", "type='hfield' hfield='bank'", "type='sphere' size='0.2'",
        "type='capsule' size='0.1 0.3'", "type='cylinder' size='0.2 0.1'",
        "type='ellipsoid' size='0.3 0.1 0.2'", "type='box' size='3 0.1 0.1'"}) {
    const auto [yaw, roll, y, x] = std::array{random.uniform(-30, 30), random.uniform(-30, 30),
                                              random.uniform(-0.7, 0.7), random.uniform(-1.5, 1.5)};
    scenery +=
        fmt::format("<geom {} contype='0' conaffinity='0' pos='{} {} 0.2' euler='{} 10 {}'/>",
                    shape, x, y, roll, yaw);
  }
  const auto task = make(scenery, {{"observation.depth.size", "12x20"}});
  const mjModel& model = task->scene().model();
  const std::unique_ptr<mjData, Release> data(mj_makeData(&model));
  std::vector<bool> was_seen(model.ngeom);
  for (int step = 0; step < 20; ++step) {
    task->step(Image{0.5});
    data->qpos[0] = task->scene().data().qpos[0];
    mj_forward(&model, data.get());
    const Image image = look(*task);
    for (std::size_t i = 0; i < image.size(); ++i) {
      const std::size_t row = i / columns;
      const std::array<mjtNum, 3> local{(2.0 * (i % columns) + 1 - columns) / rows,
                                        (rows - 2.0 * row - 1) / rows, -1};
      std::array<mjtNum, 3> ray{};
      mju_mulMatVec3(ray.data(), data->cam_xmat, local.data());
      int geom = -1;
      const double depth = mj_ray(&model, data.get(), data->cam_xpos, ray.data(), nullptr, true,
                                  /*bodyexclude=*/1, &geom, nullptr);
      ASSERT_NEAR(image[i], depth < 0 ? 10 : std::min(depth, 10.0), 1e-4) << step << ", " << i;
      if (geom >= 0) was_seen[geom] = true;
    }
  }
  EXPECT_EQ(std::ranges::count(was_seen, true), model.ngeom - 1);
}

TEST(Cameras, NoiseFollowsTheStateAndLookingAddsNothingToIt) {
  const Overrides noisy{{"observation.depth.noise", "0.1"}, {"observation.0.noise", "1"}};
  const auto task = make(floor_geom, noisy);
  const auto blind = make(floor_geom, {{"observation", "[{term: joint_position, noise: 1}]"}});
  const Image first = look(*task);
  for (const float depth : first) EXPECT_NEAR(depth, 1, 0.1);
  for (Task* each : {task.get(), blind.get()}) each->step(Image{0});
  EXPECT_NE(look(*task), first);
  const std::vector<std::byte> row = save(*task);
  EXPECT_EQ(row, save(*blind));

  const auto copy = make(floor_geom, noisy);
  auto loading = robot::StateExchange::loading(row);
  copy->exchange_state(loading);
  EXPECT_EQ(look(*copy), look(*task));
}

TEST(Cameras, MistakesAreNamed) {
  const auto with = [](const std::string& key, const std::string& value) {
    return [=] { make(floor_geom, {{key, value}}); };
  };
  EXPECT_TRUE(fails_with(with("observation.depth.camera", "eyes"), {"did you mean 'eye'"}));
  EXPECT_TRUE(fails_with(with("observation.depth.size", "[4, 0]"), {"[rows, columns]"}));
  EXPECT_TRUE(fails_with(with("observation.depth.range", "[2, 1]"), {"[near, far]"}));
  EXPECT_TRUE(fails_with(with("observation.depth.groups", "5"), {"no visible geom"}));
  EXPECT_TRUE(fails_with(with("observation.depth.lag", "1"), {"lag"}));
  EXPECT_TRUE(fails_with(with("observation.2.scale", "2"), {"scale"}));
  EXPECT_TRUE(fails_with(with("critic_observation", "[{term: depth_camera, camera: eye, size: 2}]"),
                         {"move this term to 'observation'"}));
  EXPECT_TRUE(
      fails_with([] { make(floor_geom, {}, "projection='orthographic'"); }, {"orthographic"}));
}

}  // namespace
}  // namespace motoric::sim
