#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/environments.h"
#include "sim/episodes.h"
#include "sim/sled/slowing.h"

namespace motoric::sim::sled {
namespace {

/// Commands the ball's velocity through the damped inverse Jacobian of joints 2, 4 and 6.
class Script final : public Agent {
 public:
  explicit Script(const SledTask& task, bool knows_friction = true)
      : task_(task), knows_friction_(knows_friction), data_(mj_makeData(&task.scene().model())) {}

  std::size_t observation_size() const override { return task_.width(); }
  std::size_t action_size() const override { return joint_count; }
  void reset() override { steps_ = 0; }

  void act(std::span<const float> observation, std::span<float> action) override {
    const mjModel& model = task_.scene().model();
    std::copy_n(task_.scene().data().qpos, model.nq, data_->qpos);
    mj_kinematics(&model, data_.get());
    mj_comPos(&model, data_.get());
    const int ball = mj_name2id(&model, mjOBJ_GEOM, "ball");
    std::vector<double> jacobian(3 * model.nv);
    mj_jacGeom(&model, data_.get(), jacobian.data(), nullptr, ball);
    const double* dx = jacobian.data();
    const double* dz = dx + 2 * model.nv;
    const double* at = data_->geom_xpos + 3 * ball;

    const double u1 = observation[proprio_size];
    const double u2 = knows_friction_ ? observation[proprio_size + 1] : 0;
    const double shove = 1.51 + 0.27 * u1 + 0.56 * u2 + 0.24 * u1 * u2;
    const double vx = steps_++ < 3 ? 0 : shove * std::clamp((0.6 - at[0]) / 0.04, 0.0, 1.0);
    const double vz = 10 * (0.04 - at[2]);
    double xx = 1e-4, xz = 0, zz = 1e-4;
    for (const int j : {1, 3, 5}) {
      xx += dx[j] * dx[j];
      xz += dx[j] * dz[j];
      zz += dz[j] * dz[j];
    }
    float most = 1;
    for (std::size_t j = 0; j < joint_count; ++j) {
      const double pushing =
          (dx[j] * (zz * vx - xz * vz) + dz[j] * (xx * vz - xz * vx)) / (xx * zz - xz * xz);
      action[j] = static_cast<float>((j % 2 == 1 ? pushing : -12 * data_->qpos[j]) / 6);
      most = std::max(most, std::abs(action[j]));
    }
    for (float& element : action) element /= most;
  }

 private:
  const SledTask& task_;
  bool knows_friction_;
  std::unique_ptr<mjData, Release> data_;
  int steps_ = 0;
};

Summary play(SledTask&& task, bool knows_friction, std::size_t episodes) {
  Script script(task, knows_friction);
  return run_episodes(task, script, {.episodes = episodes});
}

std::vector<float> look(Task& task, std::size_t camera) {
  std::vector<float> image(task.cameras()[camera].size());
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

TEST(Sled, TheScriptSucceedsOnlyIfItKnowsTheFriction) {
  const Summary knowing = play(SledTask(), true, 48);
  EXPECT_GE(knowing.successes, 38U);
  EXPECT_NEAR(knowing.mean_return(), 1.2, 0.05);
  EXPECT_EQ(knowing.steps, 48U * 16);
  EXPECT_LE(play(SledTask(), false, 48).successes, 24U);
}

TEST(Sled, ACopyOfTheStateLooksAndStepsAlike) {
  SledTask task;
  SledTask copy;
  Script script(task);
  std::array<float, joint_count> action{};
  task.reset(5);
  for (std::size_t step = 0; step < task.episode_steps(); ++step) {
    copy.reset(step);
    const std::vector<std::byte> row = save(task);
    auto loading = robot::StateExchange::loading(row);
    copy.exchange_state(loading);
    ASSERT_TRUE(std::ranges::equal(copy.observation(), task.observation()));
    ASSERT_EQ(look(copy, step % 4), look(task, step % 4));
    ASSERT_EQ(save(task), row);

    script.act(task.observation(), action);
    const robot::Score score = task.step(action);
    ASSERT_EQ(copy.step(action).reward, score.reward);
    ASSERT_EQ(save(copy), save(task));
    ASSERT_EQ(score.finished, step == 15);
    ASSERT_EQ(score.succeeded.has_value(), step == 15);
  }
}

TEST(Sled, EnvironmentsThatShareOneTaskKeepTheirOwnSleds) {
  const auto make = [] { return std::make_unique<SledTask>(Settings{}, Ending::predict); };
  Environments many(make, 3, 7, false, kernels::Team::solo());
  Environments last(make, 1, 7, false, kernels::Team::solo(), 2);
  const std::vector<float> shove{0, 0.3F, 0, -0.6F, 0, 0.2F, 0};
  std::vector<float> shoves;
  for (int i = 0; i < 3; ++i) shoves.insert(shoves.end(), shove.begin(), shove.end());
  for (int step = 1; step <= 20; ++step) {
    const Outcome outcome = many.step(shoves).back();
    ASSERT_EQ(last.step(shove).front(), outcome);
    ASSERT_EQ(outcome.finished, step == 16);
    ASSERT_TRUE(std::ranges::equal(many.observations().last(16), last.observations()));
  }
}

TEST(Sled, TheDepthImageShowsTheLoadsHeightAndTheSledsWidth) {
  SledTask task;
  std::vector<std::array<double, 2>> seen;  // a guess from the looks, and the image's sum
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    task.reset(seed);
    const std::vector<float> image = look(task, 0);
    // The bare table, in the bottom right corner, is noise about zero.
    double squares = 0;
    for (std::size_t i = 0; i < 256; ++i)
      squares += std::pow(image[(63 - i / 16) * 64 + 63 - i % 16], 2);
    ASSERT_NEAR(std::sqrt(squares / 256), 0.02, 0.004);
    const std::span<const float> u = task.observation().last(2);
    seen.push_back({u[0] + u[1], std::accumulate(image.begin(), image.end(), 0.0)});
  }
  std::ranges::sort(seen);
  EXPECT_GT(seen.back()[1], seen.front()[1] + 50);
}

TEST(Sled, AWrongImageChangesTheLooksAlone) {
  SledTask right;
  SledTask wrong({.wrong_image = true});
  EXPECT_EQ(play(SledTask(), true, 2).returns,
            play(SledTask({.wrong_image = true}), true, 2).returns);
  for (std::size_t camera = 0; camera < 4; ++camera)
    EXPECT_NE(look(right, camera), look(wrong, camera));
}

TEST(Sled, LessFrictionChangesThePrivilegedValueAndNotTheLooks) {
  SledTask plain;
  SledTask slippery({.friction_scale = {0.7, 0.7}});
  EXPECT_EQ(look(plain, 0), look(slippery, 0));
  EXPECT_NEAR(slippery.observation().back() + 2, 0.7 * (plain.observation().back() + 2), 1e-6);

  SledTask varied({.friction_scale = {0.5, 0.8}});
  std::vector<double> scales;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    plain.reset(seed);
    varied.reset(seed);
    scales.push_back((varied.observation().back() + 2) / (plain.observation().back() + 2));
  }
  EXPECT_NEAR(std::ranges::min(scales), 0.52, 0.02);
  EXPECT_NEAR(std::ranges::max(scales), 0.78, 0.02);
}

TEST(Slowing, ShowsTheFrictionThroughATrackersNoise) {
  SledTask task({.friction_scale = {0.7, 0.7}});
  Script script(task, false);
  std::array<float, joint_count> action{};
  Random random(0);
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    task.reset(seed);
    script.reset();
    std::vector<Point> track;
    for (std::size_t step = 0; step < task.episode_steps(); ++step) {
      track.push_back(task.position());
      script.act(task.observation(), action);
      task.step(action);
    }
    for (const auto& qpos : task.coasting()) track.push_back({qpos[7], qpos[8]});
    const double friction = 0.2 + 0.1 * task.observation().back();
    EXPECT_NEAR(estimate_friction(track, 0.04, 0).value(), friction, 0.002) << seed;
    for (Point& point : track) point[0] += random.uniform(-0.0017, 0.0017);
    EXPECT_NEAR(estimate_friction(track, 0.04, 0.001).value(), friction, 0.01) << seed;
  }
}

TEST(Slowing, ASledThatRestsOrSpeedsUpShowsNone) {
  std::vector<Point> track(30);
  EXPECT_EQ(estimate_friction(track, 0.04, 0.001), std::nullopt);
  for (std::size_t i = 0; i < track.size(); ++i) track[i][0] = 0.001 * static_cast<double>(i * i);
  EXPECT_EQ(estimate_friction(track, 0.04, 0.001), std::nullopt);
}

}  // namespace
}  // namespace motoric::sim::sled
