#include <nlohmann/json.hpp>

#include <limits>
#include <memory>

#include "cli/command.h"
#include "core/interrupt.h"
#include "core/text.h"
#include "sim/myo/report.h"
#include "sim/report.h"
#include "sim/task_choice.h"

namespace motoric::cli {
namespace {

struct SimArguments {
  ModelArguments model;
  std::string task;
  std::string entry;
  std::string scene;
  std::string record;
  std::string video;
  std::string log;
  bool sample = false;
  bool view = false;
  std::uint64_t episodes = 0;
  std::uint64_t steps = 0;
  std::uint64_t seed = 0;
};

/// Ends the run at Ctrl-C, so that what it has recorded is kept.
struct Interruption final : sim::Watcher {
  Wish wish() const override { return interrupt.requested() ? Wish::end_run : Wish::go_on; }

  Interrupt interrupt;
};

/// The same episodes to compare with, if the request has a narrow precision and nobody steers.
std::optional<sim::Request> in_float32(sim::Request request) {
  const auto narrow = std::erase_if(request.overrides, [](const auto& setting) {
    return (setting.first == "precision" || setting.first == "policy.precision") &&
           lower_case(trim(setting.second)) != "float32";
  });
  request.record = request.video = request.log = "";
  return narrow > 0 && !request.view ? std::optional(request) : std::nullopt;
}

std::string describe_float32(const nlohmann::ordered_json& report) {
  std::string text =
      fmt::format("float32  return {:.1f}, {} falls", report["mean_return"].get<double>(),
                  report["falls"].get<std::size_t>());
  if (report.contains("success_rate"))
    text += fmt::format(", {:.1f}% success", 100 * report["success_rate"].get<double>());
  if (report.contains("mean_base_velocity"))
    text += fmt::format(", {:.2f} m/s forward", report["mean_base_velocity"][0].get<double>());
  return text + "\n";
}

void run_sim(const SimArguments& arguments) {
  if (arguments.view && !arguments.video.empty())
    fail("--view and --video each need OpenGL to themselves; give one of them");
  Interruption interruption;
  sim::Request request{
      .policy = Location(arguments.model.path),
      .entry = arguments.entry,
      .expect = arguments.model.expect,
      .task = arguments.task,
      .scene = arguments.scene,
      .overrides = arguments.model.settings,
      .episodes = {std::max<std::uint64_t>(arguments.episodes, 1), arguments.steps, arguments.seed},
      .threads = arguments.model.threads,
      .sample = arguments.sample,
      .record = arguments.record,
      .video = arguments.video,
      .log = arguments.log,
      .view = arguments.view,
      .supervisor = &interruption};
  const auto print = [&](const auto& run) {
    const auto result = run(request);
    nlohmann::ordered_json report = report_json(request, result);
    std::string text = report_text(request, result);
    if (const std::optional<sim::Request> wide = in_float32(request);
        wide && !interruption.interrupt.requested()) {
      mute_notes();
      const nlohmann::ordered_json& other = report["float32"] = report_json(*wide, run(*wide));
      text += describe_float32(other);
    }
    arguments.model.json ? print_json(report) : fmt::print("{}", text);
    if (interruption.interrupt.requested())
      fail("interrupted, so these figures are of a part of the run");
  };
  if (sim::choose_task(request.task, request.policy.checkpoint) == sim::TaskKind::myofullbody)
    return print(sim::myo::evaluate);
  if (request.view && arguments.episodes == 0) request.episodes.episodes = SIZE_MAX;
  print(sim::simulate);
}

}  // namespace

Command sim_command() {
  const auto arguments = std::make_shared<SimArguments>();
  return {
      .name = "sim",
      .summary = "Run a policy in closed loop in MuJoCo",
      .examples =
          "--set overrides the robot file's keys, by dotted path, or else the policy's settings.\n"
          "--set policy.KEY=VALUE always goes to the policy, even if both have that key.\n"
          "PATH may be a server, as ws://HOST:PORT. A policy that gives chunks takes --set\n"
          "schedule=synchronous|naive|rtc|corrected|confident, with delay=STEPS and clock=wall.\n"
          "For sled it sets friction_scale, wrong_image, depth_size and colour_size.\n"
          "For myofullbody it overrides the checkpoint's saved configuration: clips, "
          "env_params.KEY,\n"
          "validation.KEY and more; action=zero is a baseline.\n\n"
          "Examples:\n"
          "  motoric sim examples/cartpole/policy --task examples/cartpole/robot.yaml "
          "--video swing.gif\n"
          "  motoric sim examples/quadruped/policy --view\n"
          "  motoric sim runs/go2 --task robot.yaml --set 'command=[1,0,0]' --record out.npz\n"
          "  motoric sim runs/go2 --task robot.yaml --set delay=2 --set push.velocity=1 "
          "--episodes 20\n"
          "  motoric sim runs/planner --task planner.yaml --set policy.delay=2\n"
          "  motoric sim runs/student --task sled --entry relay --set friction_scale=0.7\n"
          "  motoric sim examples/foresight/policy --set schedule=naive --episodes 200\n"
          "  motoric sim runs/walk --task myofullbody --set clips=examples/myofullbody/clips",
      .options = arguments->model.options_with({
          {"--task", "TASK", "A robot file, sled or myofullbody, if not the checkpoint's own task",
           &arguments->task},
          {"--entry", "NAME", "The function that acts, if not the usual one", &arguments->entry},
          {"--scene", "XML", "A MuJoCo scene, in place of the task's own", &arguments->scene},
          {"--episodes", "N", "Episodes to run, if not 1; for myofullbody, on each clip",
           Count{&arguments->episodes, 1, 10'000'000}},
          {"--steps", "N", "The most steps in an episode, in place of the task's own",
           Count{&arguments->steps, 1, 1'000'000'000}},
          {"--seed", "S", "Seeds the robot file's draws, sampled actions and a planner",
           Count{&arguments->seed, 0, std::numeric_limits<std::uint64_t>::max()}},
          {"--sample", "", "Sample each action, in place of taking the mean", &arguments->sample},
          {"--record", "OUT.npz", "Write each step: as .npz, or as .hdf5 for a world model",
           &arguments->record},
          {"--video", "OUT", "Film the first episode, as .gif or (with ffmpeg) .mp4",
           &arguments->video},
          {"--log", "OUT.mcap", "Write the controller's flight log, as on a robot",
           &arguments->log},
          {"--view", "", "Show it in a window, in real time, and steer by the keyboard",
           &arguments->view},
      }),
      .run = [arguments] { run_sim(*arguments); },
  };
}

}  // namespace motoric::cli
