#include "sim/robot_task.h"

#include <bit>
#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim {
namespace {

namespace fs = std::filesystem;
using robot::Field;

constexpr std::size_t default_episode_steps = 1000;
constexpr std::size_t max_episode_steps = 1'000'000'000;
constexpr double max_substeps = 100'000;

/// A path in the file starts from the file's folder, and one on the command line from the current.
fs::path find_scene(const robot::RobotFile& file) {
  const std::optional<Field> key = file.root().find("scene");
  if (!key) file.root().refuse("no scene is named; add the key 'scene', or give --scene XML");
  const fs::path path = key->is_override() ? fs::path(key->text())
                                           : fs::path(file.path()).parent_path() / key->text();
  if (std::error_code ignored; !fs::exists(path, ignored)) {
    key->refuse(
        fmt::format("{} does not exist; put the scene there, or give --scene XML", path.string()));
  }
  return path;
}

/// Sets the model's step, and returns how many make a control period.
std::size_t set_physics_step(const Field& root, mjModel& model) {
  if (const auto step = root.find("physics_step")) model.opt.timestep = step->positive_number();
  const Field period = root.at("control_period");
  const double ratio = period.number() / model.opt.timestep;
  const double whole = std::round(ratio);
  if (whole < 1 || whole > max_substeps || std::abs(ratio - whole) > 1e-3 * whole) {
    period.refuse(fmt::format(
        "{} s is {:.4g} physics steps of {} s, but must be a whole number of them, up to {}; "
        "set physics_step to suit",
        period.number(), ratio, model.opt.timestep, max_substeps));
  }
  return static_cast<std::size_t>(whole);
}

std::size_t read_count(const std::optional<Field>& field, std::size_t least, std::size_t most,
                       std::size_t fallback) {
  return field ? field->count(least, most) : fallback;
}

/// The id of the object that the file's `key` names, if it has that key.
std::optional<int> find_object(const Field& root, std::string_view key, mjtObj type,
                               const Scene& scene) {
  const std::optional<Field> field = root.find(key);
  if (!field) return std::nullopt;
  const robot::Names names = scene.names(type);
  return mj_name2id(&scene.model(), type, names[field->name(names, key)].c_str());
}

View find_view(const robot::CameraTerm& term, const Scene& scene, const Field& observation) {
  const View view{.camera = scene.ids(mjOBJ_CAMERA, {term.device}).front(),
                  .rows = term.camera.rows,
                  .columns = term.camera.columns,
                  .near = term.near,
                  .far = term.far,
                  .groups = term.groups};
  if (const std::optional<std::string> problem = RayCaster::find_problem(scene.model(), view))
    observation.refuse(fmt::format("the camera '{}' {}", term.device, *problem));
  const float* const sensor = scene.model().cam_sensorsize + 2 * view.camera;
  const double aspect = static_cast<double>(view.columns) / static_cast<double>(view.rows);
  if (sensor[1] > 0 && std::abs(sensor[0] / sensor[1] / aspect - 1) > 0.01) {
    note_once(fmt::format(
        "the camera '{}' has a sensor of another shape than its image, over which it is stretched; "
        "MuJoCo Warp would crop it",
        term.device));
  }
  return view;
}

}  // namespace

RobotTask::DelayRange RobotTask::read_delay(const std::optional<Field>& field) {
  if (!field) return {};
  const std::vector<Field> ends = field->one_or_more();
  const DelayRange range{ends.front().count(0, robot::max_steps_kept),
                         ends.back().count(0, robot::max_steps_kept)};
  if (ends.size() > 2 || range.least > range.most)
    field->refuse("write one number, or [low, high]");
  return range;
}

RobotTask::RobotTask(const robot::RobotFile& file, const fs::path& scene)
    : file_(file.tree()),
      scene_path_(scene.empty() ? find_scene(file) : scene),
      scene_(scene_path_),
      base_(find_base(file.root().find("base"), scene_)),
      inventory_(take_inventory(scene_, base_.has_value())),
      loop_(robot::read_robot(file, inventory_)),
      scorer_(loop_.robot()),
      senses_(scene_, loop_.robot(), base_, Feet(file.root().find("feet"), scene_)),
      drives_(file.root().at("joints"), loop_.robot(), scene_.model()),
      substeps_(set_physics_step(file.root(), scene_.model())),
      episode_steps_(read_count(file.root().find("episode_steps"), 1, max_episode_steps,
                                default_episode_steps)),
      model_draws_(read_alterations(file.root(), scene_, loop_.robot().joints, drives_), scene_,
                   drives_),
      // Under a schedule, it is the policy that is late.
      delays_(file.root().find("schedule") ? DelayRange() : read_delay(file.root().find("delay"))),
      sent_targets_(loop_.robot().joints.size(),
                    delays_.most + (loop_.robot().action.interpolates ? 2 : 1)),
      resting_targets_(loop_.robot().resting_targets()),
      present_targets_(resting_targets_),
      keyframe_(find_object(file.root(), "keyframe", mjOBJ_KEY, scene_)),
      camera_(find_object(file.root(), "camera", mjOBJ_CAMERA, scene_)) {
  for (const robot::CameraTerm& term : loop_.robot().cameras) {
    cameras_.push_back(term.camera);
    views_.push_back(find_view(term, scene_, file.root().at("observation")));
  }
  if (const auto push = file.root().find("push")) pushes_.emplace(*push, scene_, inventory_);
  if (const auto command = file.root().find("command"); command && command->is_map()) {
    commands_.emplace(*command);
  }
  if (const auto reset = file.root().find("reset"))
    random_start_.emplace(*reset, scene_, loop_.robot().joints);
  if (const robot::Names keyframes = scene_.names(mjOBJ_KEY); !keyframe_ && !keyframes.empty()) {
    note_once(fmt::format("{} names no keyframe, so episodes start at the scene's qpos0, not at {}",
                          file.path(), join(keyframes, " or ")));
  }
}

void RobotTask::place(std::uint64_t seed) {
  // Each kind of draw has a sequence of its own, so that turning one on leaves the rest as it was.
  Random seeds(seed);
  const auto [for_noise, for_pushes, for_commands, for_start, for_model, for_delay] = std::array{
      seeds.bits(), seeds.bits(), seeds.bits(), seeds.bits(), seeds.bits(), seeds.bits()};

  model_draws_.draw(for_model, scene_, drives_);
  mjModel* model = &scene_.model();
  mjData* data = &scene_.data();
  mj_resetData(model, data);
  if (keyframe_) mj_resetDataKeyframe(model, data, *keyframe_);
  data->time = 0;
  if (random_start_) random_start_->apply(for_start, scene_);
  mj_forward(model, data);

  noise_ = Random(for_noise);
  if (pushes_) pushes_->reset(for_pushes);
  if (commands_) commands_->reset(for_commands, loop_.command());
  if (!robot().prompts.empty()) loop_.choose_prompt(seeds.bits() % robot().prompts.size());
  delay_ = delays_.least + for_delay % (delays_.most - delays_.least + 1);
  loop_.reset();
  senses_.start(scene_);
  present_targets_ = resting_targets_;
  if (robot().action.starts_where_measured) {
    for (const std::size_t joint : robot().action.joints)
      present_targets_[joint] = readings().joint_position[joint];
  }
  sent_targets_.clear();
  sent_targets_.push(present_targets_, sent_targets_.length() - 1);
}

void RobotTask::reset(std::uint64_t seed) {
  place(seed);
  loop_.observe(readings(), &noise_);
}

robot::Score RobotTask::step(std::span<const float> action) {
  const robot::Score score = drive(loop_.act(action));
  loop_.observe(readings(), &noise_);
  return score;
}

robot::Score RobotTask::advance(const auto& set_controls) {
  if (pushes_) pushes_->apply(scene_.data());
  for (std::size_t i = 1; i <= substeps_; ++i) {
    set_controls(static_cast<double>(i) / static_cast<double>(substeps_));
    scene_.step();
  }
  senses_.update(scene_);
  // A step is judged by the command that the policy saw, before the next one is drawn.
  const robot::Score score = scorer_.score(senses_.readings(), loop_.memory());
  velocity_error_ = measure_velocity_error();
  if (commands_) commands_->update(scene_.data().time, loop_.command());
  return score;
}

robot::Score RobotTask::drive(std::span<const double> targets) {
  sent_targets_.push(targets);
  const std::span<const double> goal = sent_targets_.ago(delay_);
  if (!robot().action.interpolates)
    return advance([&](double /*fraction*/) { drives_.apply(goal, scene_.data()); });
  const std::span<const double> origin = sent_targets_.ago(delay_ + 1);
  return advance([&](double fraction) {
    for (std::size_t i = 0; i < goal.size(); ++i)
      present_targets_[i] = std::lerp(origin[i], goal[i], fraction);
    drives_.apply(present_targets_, scene_.data());
  });
}

robot::Score RobotTask::damp(std::span<const double> kd) {
  return advance([&](double /*fraction*/) { drives_.damp(kd, scene_.model(), scene_.data()); });
}

std::string_view RobotTask::prompt() const {
  return robot().prompts.empty() ? std::string_view() : robot().prompts[loop_.memory().prompt];
}

void RobotTask::look(std::size_t camera, std::span<float> image) {
  const robot::CameraTerm& term = loop_.robot().cameras.at(camera);
  if (term.camera.kind == robot::Camera::Kind::depth) {
    caster_.depth(scene_, views_[camera], image);
  } else {
    caster_.colour(scene_, views_[camera], image);
  }
  // The episode, the time and the camera fix the noise, so it needs no state of its own.
  const auto now = std::bit_cast<std::uint64_t>(scene_.data().time);
  Random noise(Random(~noise_.seed() ^ now, camera).bits());
  term.finish(image, &noise);
}

void RobotTask::exchange_state(robot::StateExchange& state) {
  state(scene_, loop_, senses_, sent_targets_, delay_, noise_);
  if (pushes_) state(*pushes_);
  if (commands_) state(*commands_);
  model_draws_.exchange_state(state, scene_, drives_);
}

std::optional<PlanarVelocity> RobotTask::measure_velocity_error() const {
  std::optional<PlanarVelocity> error = base_velocity();
  const robot::Values& command = loop_.memory().command;
  if (!error || command.size() < error->size()) return std::nullopt;
  std::ranges::transform(*error, command, error->begin(), std::minus{});
  return error;
}

std::optional<PlanarVelocity> RobotTask::base_velocity() const {
  if (!base_) return std::nullopt;
  const robot::BaseState& base = senses_.readings().base;
  return PlanarVelocity{base.linear_velocity[0], base.linear_velocity[1], base.angular_velocity[2]};
}

}  // namespace motoric::sim
