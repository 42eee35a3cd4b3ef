// A program of release 1.0. It runs in the repository's root, and takes a folder to write into.

#include <motoric/motoric.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace {

using namespace motoric;
using Floats = std::vector<float>;
namespace fs = std::filesystem;

constexpr const char* cartpole = "examples/cartpole/policy";
constexpr const char* follower = "examples/foresight/policy";
constexpr const char* student = "tests/fixtures/learners_v1/student";

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u does not hold\n", where.file_name(), where.line());
  std::exit(1);
}

PolicyOptions quiet() {
  return {.entry = "", .settings = {}, .on_note = [](std::string_view) {}, .expect = ""};
}

/// After both kinds of move.
template <class T>
T moved(T first, T second) {
  T third(std::move(first));
  second = std::move(third);
  return second;
}

void use_policy() {
  const Policy policy = Policy::open(cartpole, quiet());
  expect(policy.family() == "brax_ppo" && policy.entry() == "act");
  expect(policy.observation_size() == 5 && policy.action_size() == 1);
  const Port& port = policy.inputs()[0];
  expect(port.name == "obs" && port.role == Port::Role::data && port.type == Port::Type::float32);
  expect(port.shape[0].name == "batch" && port.shape[1].size == 5 && port.default_value == 0);
  expect(policy.outputs()[0].name == "action");

  const RunnerOptions options{
      .max_sizes = {{"batch", 2}}, .threads = 1, .sample = false, .seed = 0};
  Runner runner = moved(Runner(policy, options), Runner(policy));
  expect(runner.resize("batch", 1) == Status::ok);
  const Floats observation{0, -1, 0, 0, 0};
  Floats action(1);
  expect(runner.step(observation, action) == Status::ok);
  std::printf("%.4f\n", action[0]);

  std::ranges::copy(observation, runner.input("obs").begin());
  runner.warm();
  expect(runner.step() == Status::ok && runner.output("action")[0] == action[0]);
  Snapshot snapshot = runner.snapshot();
  expect(runner.snapshot(snapshot) == Status::ok && runner.restore(snapshot) == Status::ok);
  runner.reset();
  expect(runner.reset(0) == Status::ok && runner.reset(2) == Status::wrong_size);
  try {
    runner.input_bytes("obs");
    expect(false);
  } catch (const Error& error) {
    expect(*error.what() != 0);
  }

  const LoopOptions pace{
      .period = 0.001, .priority = 0, .core = -1, .lock_memory = false, .on_note = {}};
  Loop loop = moved(Loop(pace), Loop(pace));
  const double start = Loop::now();
  expect(loop.wait() >= start && loop.wait(runner) >= start && loop.missed() < 1'000'000);
}

void use_controller(const fs::path& folder) {
  ControllerOptions options{.robot_file = "examples/cartpole/robot.yaml",
                            .policy = quiet(),
                            .joints = {"hinge", "slider"},
                            .sensors = {{"spare", 2}},
                            .log = folder / "cc.mcap",
                            .threads = 1,
                            .sample = false,
                            .seed = 0,
                            .api_key = ""};
  Controller logged(cartpole, options);
  options.log.clear();
  Controller controller = moved(std::move(logged), Controller(cartpole, options));
  expect(controller.period() == 0.02 && controller.joints()[0] == "hinge");
  expect(controller.ground_points().empty() && controller.command().empty());
  expect(controller.sensor("spare").size() == 2 && controller.set_prompt("up") == Status::ok);
  for (const Controller::Need& need : controller.needs()) {
    expect(need.kind == Controller::Need::Kind::reading && need.size == 2);
    std::ranges::fill(controller.reading(need.name), 0.01);
  }

  expect(controller.swap(cartpole) == 1 && controller.swap(cartpole, quiet()) == 2);
  controller.stand();
  controller.start();
  controller.warm();
  double now = 0;
  while (!controller.step(now, now).acted) expect((now += 0.02) < 20);
  now += 0.02;
  expect(controller.is_due(now));
  const ControlStatus& status = controller.step(now, now);
  expect(status.mode == Mode::running && status.fault == Fault::none && *status.culprit == 0);
  expect(!status.is_holding && !status.is_position_limited && !status.is_rate_limited);
  expect(status.unfamiliar.empty() && status.missed_steps + status.dropped == 0 &&
         status.policy == 2);
  const JointTarget& target = controller.targets()[1];
  expect(target.effort != 0 && std::isfinite(target.position + target.kp + target.kd));

  expect(Loop({.period = 0.02}).wait(controller) > 0);
  expect(controller.step(now + 0.02, now - 9).fault == Fault::stale_reading);
  controller.clear();
  controller.stop();
  expect(controller.step(now + 0.04, now + 0.04).mode == Mode::damping);
  controller.close_log();

  PolicyOptions gains = quiet();
  gains.settings = {{"joints.kp", "1"}, {"joints.kd", "1"}};
  expect(Controller(follower, {.policy = gains,
                               .sensors = {{"red_velocity", 3},
                                           {"green_velocity", 3},
                                           {"blue_velocity", 3},
                                           {"to_red", 3},
                                           {"to_green", 3},
                                           {"to_blue", 3}}})
             .image("overhead")
             .size() == 48 * 48 * 3);
}

/// Each action is the step that it was asked at.
class Counter final : public ChunkSource {
 public:
  const ChunkShape& shape() const override { return shape_; }

  ChunkReply infer(const ChunkRequest& request) override {
    expect(request.inputs.size() == 1 && request.prompt == "count" && request.episode < 2);
    expect(request.committed.empty() && request.executed.empty() && request.target.empty());
    expect(request.target_weights.empty() && !request.stop.stop_requested());
    return {.actions = Floats(4, static_cast<float>(request.step)),
            .first_step = 0,
            .has_looked = true};
  }

 private:
  ChunkShape shape_{.inputs = {{.name = "x", .shape = {{.size = 1, .name = ""}}}},
                    .horizon = 4,
                    .action_size = 1,
                    .schedule = Scheduling::naive,
                    .max_delay = 0};
};

void use_scheduler() {
  const SchedulerOptions options{.execute = 2,
                                 .delay = 0,
                                 .max_age = 0,
                                 .when_dry = SchedulerOptions::WhenDry::hold,
                                 .rest = {},
                                 .simulated = true};
  Scheduler counter = moved(Scheduler(std::make_unique<Counter>(), options),
                            Scheduler(std::make_unique<Counter>()));
  counter.input("x")[0] = 0;
  expect(counter.set_prompt("count") == Status::ok && counter.wants_observation());
  for (const float expected : {0.0F, 0.0F, 2.0F}) {
    const Tick tick = counter.tick();
    expect(tick.kind == Tick::Kind::acting && tick.action[0] == expected);
  }
  const Scheduler::Statistics so_far = counter.statistics();
  expect(so_far.ticks == 3 && so_far.chunks == 2 && so_far.looks == 2 &&
         counter.last_error().empty());
  expect(so_far.holds + so_far.expired + so_far.failures + so_far.delay == 0);
  counter.reset();

  Scheduler scheduler(open_chunk_source(follower, {.schedule = Scheduling::corrected,
                                                   .policy = quiet(),
                                                   .threads = 1,
                                                   .sample = false,
                                                   .seed = 0,
                                                   .state_size = 2,
                                                   .cameras = {{.rows = 48, .columns = 48}},
                                                   .api_key = "",
                                                   .timeout_seconds = 60}),
                      options);
  expect(scheduler.shape().horizon == 16 &&
         scheduler.input_bytes("base_0_rgb").size() == 48 * 48 * 3);
}

void use_adapter(const fs::path& folder) {
  AdapterOptions options{.policy = quiet(),
                         .runner = {},
                         .learning_rate = 1e-3,
                         .lora_l2 = 1e-4,
                         .steps_per_sample = 1,
                         .batch_size = 2,
                         .max_samples = 4,
                         .queue_size = 4,
                         .seed = 0};
  options.policy.settings["image_size"] = "8x8";
  Adapter adapter = moved(Adapter(student, options), Adapter(student, options));
  const Floats depth(adapter.runner().input("depth").size(), 0.5F);
  expect(adapter.offer(depth, Floats{0.1F, 0.2F}) == Status::ok);
  adapter.wait();
  expect(adapter.take_weights() && adapter.progress().samples == 1 && adapter.progress().error > 0);
  adapter.save(folder / "adapted");
}

/// Enumerators keep their order.
template <class Enum>
void expect_in_order(std::initializer_list<Enum> all) {
  for (int number = 0; const Enum each : all) expect(static_cast<int>(each) == number++);
}

void use_enumerators() {
  expect_in_order({Status::ok, Status::wrong_size, Status::unknown_name, Status::missing_input,
                   Status::non_finite_input, Status::invalid_mask, Status::non_finite_output,
                   Status::invalid_token, Status::queue_full, Status::learning_failed});
  expect_in_order({Mode::damping, Mode::ramping, Mode::standing, Mode::running, Mode::fallback});
  expect_in_order({Fault::none, Fault::invalid_reading, Fault::stale_reading, Fault::invalid_time,
                   Fault::missed_deadline, Fault::position, Fault::velocity, Fault::tilt,
                   Fault::unfamiliar, Fault::policy});
  expect_in_order({Port::Role::data, Port::Role::optional, Port::Role::noise, Port::Role::random,
                   Port::Role::state});
  expect_in_order({Port::Type::float32, Port::Type::uint8});
  using Kind = Controller::Need::Kind;
  expect_in_order({Kind::reading, Kind::sensor, Kind::image});
  expect_in_order({Scheduling::synchronous, Scheduling::naive, Scheduling::rtc,
                   Scheduling::corrected, Scheduling::confident});
  expect_in_order(
      {Tick::Kind::acting, Tick::Kind::holding, Tick::Kind::waiting, Tick::Kind::stopped});
  expect_in_order({SchedulerOptions::WhenDry::hold, SchedulerOptions::WhenDry::stop});
  expect(*describe(Status::ok) != 0 && *describe(Mode::running) != 0 &&
         *describe(Fault::tilt) != 0);
}

}  // namespace

int main(int count, char** words) {
  expect(count == 2);
  use_policy();
  use_controller(words[1]);
  use_scheduler();
  use_adapter(words[1]);
  use_enumerators();
}
