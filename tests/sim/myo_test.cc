#include <nlohmann/json.hpp>

#include <algorithm>

#include "sim/environments.h"
#include "sim/film/anatomy.h"
#include "sim/myo/task.h"
#include "support/support.h"

namespace motoric::sim::myo {
namespace {

using test::fails_with;

Config configure(const Overrides& given, std::string_view saved = "{}") {
  const test::ScratchFolder folder;
  robot::LayeredKeys keys("recipe.yaml");
  keys.fall_back_on(folder.write("metadata", saved));
  keys.set("clips", test::source_path("examples/myofullbody/clips").string());
  for (const auto& [name, value] : given) keys.set(name, value);
  KeyReader reader(keys);
  return Config(reader);
}

/// Compiling the body takes a second, so the tests share one.
const std::shared_ptr<const World>& world() {
  static const auto shared = std::make_shared<const World>(
      configure({{"len_obs_history", "2"},
                 {"env_params",
                  "{enable_muscle_force_observations: true, "
                  "control_params: {apply_mode: incremental}, "
                  "reward_params: {action_rate_coeff: 1e-4, joint_acc_coeff: 1e-7}, "
                  "terminal_state_params: {mean_site_deviation_threshold: 0.01}}"},
                 {"validation.terminal_state_type", "NoTerminalStateHandler"}}),
      "");
  return shared;
}

std::unique_ptr<Task> make_task() {
  return std::make_unique<MimicTask>(world(), Purpose::training);
}

TEST(MyoConfig, RefusesByNameWhatIsNotImplemented) {
  for (const auto& [key, value] : Overrides{{"env_name", "\"MjxMyoBimanualArm\""},
                                            {"goal_type", "\"GoalFullBodyTracking\""},
                                            {"reward_type", "\"NoReward\""},
                                            {"control_type", "\"PDControl\""},
                                            {"init_state_type", "\"DefaultInitialStateHandler\""},
                                            {"terminal_state_type", "\"HeightBased\""},
                                            {"terrain_type", "\"RoughTerrain\""},
                                            {"domain_randomization_type", "\"DefaultRandomizer\""},
                                            {"actuation_type", "\"Torque\""},
                                            {"use_egocentric_root_observations", "true"},
                                            {"enable_heightmap_observations", "true"},
                                            {"goal_params", R"({"use_root_error": true})"},
                                            {"model_option_conf", R"({"gravity": [0, 0, -1]})"}}) {
    const std::string saved =
        Json{{"experiment", {{"env_params", {{key, Json::parse(value)}}}}}}.dump();
    EXPECT_TRUE(fails_with([&] { configure({}, saved); }, {"metadata", key, "not supported"}));
  }
}

TEST(MyoConfig, AcceptsUnknownSwitchesThatAreOffOrSwitchedOff) {
  constexpr auto saved = R"({"env_params": {"use_a": false, "use_b": true, "num_envs": 8}})";
  EXPECT_EQ(configure({{"env_params.use_b", "false"}}, saved).horizon, 1000);
}

TEST(MyoConfig, RefusesMistakesWithTheCure) {
  for (const auto& [key, value, phrase] : std::vector<std::array<std::string, 3>>{
           {"env_params.horizen", "5", "did you mean 'env_params.horizon'"},
           {"env_params.horizen", "null", "did you mean 'env_params.horizon'"},
           {"env_params.timestep", "0,002", "write 0.002"},
           {"split_goal", "maybe", "neither true nor false"},
           {"env_params.reward_params.sites_for_mimic", "[head_mimic]", "at least two"},
           {"env_params.reward_params.sites_for_mimic", "[head, pelvis]", "no mimic site 'head'"},
           {"env_params.th_params.fixed_start_conf", "[1]", "list of 2"},
           {"clips", "null", "--set clips=PATH"}}) {
    const Overrides given{{key, value}};
    EXPECT_TRUE(fails_with([&] { configure(given); }, {key, phrase}));
  }
}

TEST(MyoConfig, NullTakesAWholeGroupBackToItsDefaults) {
  constexpr auto saved = R"({"env_params": {"mjx_backend": "mjx",
      "model_option_conf": {"iterations": 2, "gravity": [0, 0, -1]},
      "reward_params": {"rpos_w_sum": 9, "rquat_w_sum": 9}}})";
  const Config config = configure({{"env_params.model_option_conf", "null"},
                                   {"env_params.reward_params", "null"},
                                   {"env_params.reward_params.rquat_w_sum", "2"}},
                                  saved);
  EXPECT_TRUE(config.physics.options.empty());
  EXPECT_EQ(config.reward.rpos.weight, 0.5);
  EXPECT_EQ(config.reward.rquat.weight, 2);
}

TEST(MyoConfig, ValidationReplacesTheRuleOfTrainingAsAWhole) {
  constexpr auto saved = R"({"env_params": {"terminal_state_params":
      {"mean_site_deviation_threshold": 1, "root_orientation_threshold": 1}}})";
  EXPECT_EQ(configure({}, saved).validation.root_angle, 1);
  const Config own =
      configure({{"validation.terminal_state_params.mean_site_deviation_threshold", "2"}}, saved);
  EXPECT_EQ(own.termination.site_distance, 1);
  EXPECT_EQ(own.validation.site_distance, 2);
  EXPECT_EQ(own.validation.root_angle, std::nullopt);
}

TEST(MyoBody, TakesItsSolverFromThePurposeUnlessTheConfigurationHasOne) {
  const auto iterations = [](const Overrides& given, Purpose purpose) {
    return world()->body.options(configure(given).physics, purpose).iterations;
  };
  EXPECT_EQ(iterations({}, Purpose::training), 4);
  EXPECT_EQ(iterations({}, Purpose::evaluation), 100);
  EXPECT_EQ(iterations({{"validation.solver", "training"}}, Purpose::evaluation), 4);
  EXPECT_EQ(iterations({{"env_params.model_option_conf.iterations", "7"}}, Purpose::training), 7);
}

TEST(MyoBody, IsSharedByItsTasksWhichHaveSmallArenas) {
  const auto task = make_task();
  EXPECT_EQ(task->scene().model().buffer, world()->body.model().buffer);
  EXPECT_LE(task->scene().data().narena, 16 << 20);
}

TEST(MyoBody, RefusesAnotherScene) {
  EXPECT_TRUE(fails_with([] { Body({}, test::source_path("examples/cartpole/scene.xml")); },
                         {"scene.xml", "musclemimic-models 1.0.5"}));
}

TEST(MyoClips, RefusesAPathWithNoClips) {
  const test::ScratchFolder folder;
  EXPECT_TRUE(fails_with([&] { Clips(folder.path(), world()->body, 0.01); }, {"no .npz file"}));
  EXPECT_TRUE(fails_with([&] { Clips(folder.path() / "a.npz", world()->body, 0.01); },
                         {"a.npz: does not exist"}));
}

TEST(MimicTask, TrainingStartsAnywhereAndEvaluationAtTheFirstFrame) {
  MimicTask training(world(), Purpose::training);
  MimicTask evaluation(world(), Purpose::evaluation);
  std::vector<std::size_t> frames;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    training.reset(seed);
    evaluation.reset(seed);
    frames.push_back(training.frame());
    EXPECT_EQ(evaluation.frame(), 0);
  }
  EXPECT_LT(std::ranges::min(frames), 100);
  EXPECT_GT(std::ranges::max(frames), 700);
}

/// Begins two frames before the end of a clip, under no rule for falls.
class NearTheEnd final : public Task {
 public:
  double control_period() const override { return task_.control_period(); }
  std::size_t episode_steps() const override { return task_.episode_steps(); }
  std::size_t action_size() const override { return task_.action_size(); }
  std::size_t width() const override { return task_.width(); }
  void check_agent(std::size_t /*observations*/, std::size_t /*actions*/) const override {}
  void reset(std::uint64_t /*seed*/) override { task_.start_at(0, world()->clips[0].length() - 3); }
  std::span<const float> observation() const override { return task_.observation(); }
  robot::Score step(std::span<const float> action) override { return task_.step(action); }
  void exchange_state(robot::StateExchange& state) override { task_.exchange_state(state); }
  const Scene& scene() const override { return task_.scene(); }

 private:
  MimicTask task_{world(), Purpose::evaluation};
};

TEST(MimicTask, TheEndOfAClipIsDoneButNoFall) {
  Environments one([] { return std::make_unique<NearTheEnd>(); }, 1, 0, false,
                   kernels::Team::solo());
  const std::vector<float> rest(one.action_size());
  EXPECT_FALSE(one.step(rest)[0].done);
  const Outcome last = one.step(rest)[0];
  EXPECT_TRUE(last.done && last.finished && !last.fallen);
  EXPECT_GT(last.reward, 0);
}

TEST(MimicTask, StepsAlikeOnAnyThreadsAndAfterRestoring) {
  kernels::Team pair(2);
  Environments one(make_task, 3, 5, true, kernels::Team::solo());
  Environments two(make_task, 3, 6, true, pair);
  Random random(0);
  std::vector<float> actions(3 * one.action_size());
  std::size_t restarts = 0;
  for (int step = 0; step < 10; ++step) {
    random.fill_normal(actions);
    if (step == 2) two.restore(one.save());
    const std::span<const Outcome> outcomes = one.step(actions);
    if (step < 2) continue;
    restarts += std::ranges::count(outcomes, true, &Outcome::done);
    ASSERT_TRUE(std::ranges::equal(outcomes, two.step(actions)));
    ASSERT_TRUE(std::ranges::equal(one.observations(), two.observations()));
  }
  EXPECT_GT(restarts, 0);
}

TEST(MimicTask, ADivergedEnvironmentRestartsAndLeavesNoTrace) {
  Environments clean(make_task, 2, 0, false, kernels::Team::solo());
  Environments spoiled(make_task, 2, 0, false, kernels::Team::solo());
  std::vector<float> actions(2 * clean.action_size());
  const Outcome neighbour = clean.step(actions)[1];
  actions[0] = NAN;
  const std::span<const Outcome> outcomes = spoiled.step(actions);
  EXPECT_EQ(outcomes[0], (Outcome{.done = true, .fallen = true, .diverged = true}));
  EXPECT_EQ(outcomes[1], neighbour);
  EXPECT_EQ(find_non_finite(spoiled.observations()), spoiled.observations().size());
}

TEST(MimicTask, AnAbsurdButFiniteSpeedIsDivergence) {
  MimicTask task(world(), Purpose::training);
  task.start_at(0, 0);
  task.scene().data().qvel[2] = 2 * max_joint_speed;
  EXPECT_THROW(task.step(std::vector<float>(task.action_size())), Divergence);
}

TEST(Anatomy, AMuscleIsTheRedderTheMoreActiveItIs) {
  const std::unique_ptr<mjModel, Release> model(mj_copyModel(nullptr, &world()->body.model()));
  const std::unique_ptr<mjData, Release> data(mj_makeData(model.get()));
  for (int muscle = 0; muscle < model->na; ++muscle) data->act[muscle] = muscle / 400.0;
  colour_muscles(*model, *data);
  const auto red = [&](int muscle) {
    return model->tendon_rgba[4 * model->actuator_trnid[2 * muscle]];
  };
  for (int muscle = 1; muscle < model->na; ++muscle) EXPECT_GT(red(muscle), red(muscle - 1));
}

}  // namespace
}  // namespace motoric::sim::myo
