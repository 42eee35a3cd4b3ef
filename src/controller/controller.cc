#include "motoric/controller.h"

#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "checkpoint/task_files.h"
#include "control/compiled_policy.h"
#include "control/pacer.h"
#include "controller/carried.h"
#include "controller/pilot.h"
#include "core/text.h"

namespace motoric {
namespace controller {
namespace {

constexpr std::size_t longest_prompt = 16 << 10;
constexpr std::size_t most_sensor_values = 1'000'000;

std::filesystem::path choose_robot_file(const Location& location,
                                        const ControllerOptions& options) {
  if (!options.robot_file.empty()) return options.robot_file;
  if (auto carried = carried_robot_file(location)) return *std::move(carried);
  fail("{}: carries no {}; name one as the option robot_file", printable(location.name),
       task_files::robot);
}

robot::Names texts_of(const std::optional<robot::Field>& field) {
  robot::Names texts;
  if (!field) return texts;
  for (const robot::Field& item : field->one_or_more()) texts.push_back(item.text());
  return texts;
}

/// A real robot has whatever base, feet and cameras the file speaks of. If not, their readings are
/// never written, and that is a fault.
robot::Inventory take_inventory(const robot::Field& root, const ControllerOptions& options) {
  robot::Inventory inventory{
      .joints = options.joints, .has_base = true, .parts = texts_of(root.find("feet"))};
  if (inventory.joints.empty()) inventory.joints = texts_of(root.at("joints").at("names"));
  std::set<std::string> seen;
  for (const std::string& name : options.joints) {
    if (!seen.insert(name).second) fail("the hardware's joint '{}' is named twice; keep one", name);
  }
  std::size_t offset = 0;
  for (const auto& [name, size] : options.sensors) {
    if (size == 0 || size > most_sensor_values - offset) {
      fail("the sensor '{}' has {} values; each needs 1 or more, and all together at most {}", name,
           size, format_count(most_sensor_values));
    }
    inventory.sensors.push_back({name, std::exchange(offset, offset + size), size});
  }
  for (const robot::Field& term : root.at("observation").items()) {
    if (term.is_map() && term.find("camera")) inventory.cameras.push_back(term.at("camera").text());
    const robot::TermKind::Needs needs = robot::read_kind(term).needs;
    if (needs == robot::TermKind::Needs::scene)
      term.refuse("only a scene knows this; on a robot, give its values as a term 'sensor'");
    if (needs == robot::TermKind::Needs::sensors && options.sensors.empty())
      term.refuse("the hardware has no sensors; give their names and sizes in the options");
  }
  return inventory;
}

Pilot::Setup set_up(const robot::Field& root, const robot::Robot& robot,
                    const robot::Inventory& inventory) {
  const robot::Joints& joints = robot.joints;
  if (!robot.action.sets_positions()) {
    const robot::Values none(joints.size());
    return {inventory, inventory.joints, none, none};
  }
  if (joints.kp.empty() || joints.kd.empty()) {
    root.at("joints").refuse(
        "a real robot has no scene to take gains from; add kp and kd, as the scene's servos have "
        "them");
  }
  return {inventory, inventory.joints, joints.kp, joints.kd};
}

/// The images and the prompt that a driver writes.
class Hardware final : public Sight {
 public:
  explicit Hardware(robot::ControlLoop& loop) : loop_(loop) {
    prompt_.reserve(longest_prompt);
    if (!robot().prompts.empty()) prompt_ = robot().prompts.front();
    for (const robot::CameraTerm& term : robot().cameras) {
      cameras_.push_back(term.camera);
      images_.emplace_back(term.camera.size(), std::numeric_limits<float>::quiet_NaN());
    }
  }

  std::size_t action_size() const override { return robot().action.size(); }
  std::size_t width() const override { return robot().width(); }
  std::vector<robot::ObservationPart> observation_parts() const override {
    return robot().observation_parts();
  }
  std::span<const robot::Camera> cameras() const override { return cameras_; }
  std::span<const float> observation() const override { return loop_.whole_observation(); }
  std::string_view prompt() const override { return prompt_; }

  bool has_image(std::size_t camera) const override { return !std::isnan(images_[camera][0]); }

  void look(std::size_t camera, std::span<float> image) override {
    const robot::CameraTerm& term = robot().cameras[camera];
    // As in a simulation, what is out of range is far. Real cameras give 0 or infinity for it.
    const bool is_depth = term.camera.kind == robot::Camera::Kind::depth;
    std::ranges::transform(images_[camera], image.begin(), [&](float value) {
      return is_depth && (value < term.near || value > term.far) ? term.far : value;
    });
    term.finish(image);
  }

  std::span<float> image(std::string_view name) {
    robot::Names known;
    for (const robot::Camera& camera : cameras_) {
      if (camera.name == name) return images_[known.size()];
      known.push_back(camera.name);
    }
    fail("{}: its observation has no camera '{}'; {}", robot().file, name, suggest(name, known));
  }

  Status set_prompt(std::string_view prompt) noexcept {
    const robot::Names& known = robot().prompts;
    const auto found = std::ranges::find(known, prompt);
    const bool must_be_known = std::ranges::any_of(robot().observation, [](const auto& term) {
      return term.signal.kind() == "prompted_sensor";
    });
    if (prompt.size() > longest_prompt) return Status::wrong_size;
    if (must_be_known && found == known.end()) return Status::unknown_name;
    prompt_.assign(prompt);
    if (found != known.end()) loop_.choose_prompt(found - known.begin());
    return Status::ok;
  }

 private:
  const robot::Robot& robot() const { return loop_.robot(); }

  robot::ControlLoop& loop_;
  std::vector<robot::Camera> cameras_;
  std::vector<std::vector<float>> images_;
  std::string prompt_;
};

}  // namespace
}  // namespace controller

struct Controller::Impl {
  Impl(const Location& location, const ControllerOptions& options)
      : file(controller::choose_robot_file(location, options), options.policy.settings),
        inventory(controller::take_inventory(file.root(), options)),
        loop(robot::read_acting_robot(file, inventory)),
        hardware(loop),
        pilot(loop, hardware, controller::set_up(file.root(), loop.robot(), inventory)),
        acting{
            .policy = options.policy,
            .runner = {.threads = options.threads, .sample = options.sample, .seed = options.seed},
            .timing = controller::Timing::read(file.root()),
            .api_key = options.api_key} {
    acting.policy.settings = file.policy_settings();
    acting.policy.on_note = or_printed(options.policy.on_note);
    if (!acting.timing && location.needs_schedule(options.policy.entry)) acting.timing.emplace();
    if (acting.timing) {
      acting.timing->on_wall_clock = true;
      acting.timing->rest = controller::read_rest(file.root(), loop.robot().action);
    }
    pilot.seat(location, acting);
    acting.policy.expect.clear();
    if (const auto carried = controller::carried_robot_file(location))
      first_carried = robot::RobotFile(*carried, {}).tree();

    list_needs();
    for (const auto& [x, y] : loop.robot().ground_points) ground_points.push_back({x, y});
    note_what_is_unguarded();
    if (!options.log.empty()) pilot.open_log(options.log, format_yaml(file.tree()));
  }

  void list_needs() {
    for (const controller::Wiring::Wire& wire : pilot.wiring().wires()) {
      if (!wire.is_needed) continue;
      needs.push_back(
          {wire.reading ? Need::Kind::reading : Need::Kind::sensor, wire.name, wire.size});
    }
    for (const auto& [camera, pixels] : pilot.actor().feed().images())
      needs.push_back({Need::Kind::image, hardware.cameras()[camera].name, pixels.size()});
  }

  void note_what_is_unguarded() {
    const Notes& note = acting.policy.on_note;
    const robot::Robot& robot = loop.robot();
    if (!std::isfinite(robot.safety.position.high.front()))
      note(fmt::format("{}: has no safety.position, so no joint has limits", file.path()));
    if (std::ranges::max(pilot.targets(), {}, &JointTarget::kd).kd == 0)
      note(fmt::format("{}: has no safety.damping, so a fault lets the joints go", file.path()));
    robot::Names unlisted = inventory.joints;
    for (const std::string& name : robot.joints.names) std::erase(unlisted, name);
    if (!unlisted.empty())
      note(fmt::format("{}: does not list {}, which will be damped", file.path(), join(unlisted)));
    const Policy* policy = pilot.actor().policy();
    if (policy == nullptr || CompiledPolicy::of(*policy).usual_mean.empty())
      note("the policy has no statistics of its observation here, so wrong units go unnoticed");
  }

  /// Equal sizes would hide that a policy learned with other terms, scales or joints.
  void check_same_robot(const Location& location) const {
    const auto path = controller::carried_robot_file(location);
    if (!path) return;
    const robot::RobotFile carried(*path, {});
    const std::string key = controller::first_acting_difference(file.tree(), carried.tree());
    if (key.empty() ||
        (first_carried &&
         controller::first_acting_difference(*first_carried, carried.tree()).empty()))
      return;
    fail("{}: differs from {} in '{}', so its policy does not fit; give it a controller of its own",
         path->string(), file.path(), key);
  }

  robot::RobotFile file;
  robot::Inventory inventory;
  robot::ControlLoop loop;
  controller::Hardware hardware;
  controller::Pilot pilot;
  controller::ActorOptions acting;
  std::optional<YamlNode> first_carried;  ///< the robot file that the first policy came with
  std::vector<Need> needs;
  std::vector<std::array<double, 2>> ground_points;
};

Controller::Controller(const std::filesystem::path& policy, const ControllerOptions& options)
    : impl_(std::make_unique<Impl>(Location(policy, options.policy.on_note), options)) {}
Controller::Controller(Controller&&) noexcept = default;
Controller& Controller::operator=(Controller&&) noexcept = default;
Controller::~Controller() = default;

double Controller::period() const noexcept { return impl_->loop.robot().control_period; }
const std::vector<std::string>& Controller::joints() const noexcept {
  return impl_->inventory.joints;
}
const std::vector<Controller::Need>& Controller::needs() const noexcept { return impl_->needs; }
const std::vector<std::array<double, 2>>& Controller::ground_points() const noexcept {
  return impl_->ground_points;
}

std::span<double> Controller::reading(std::string_view name) {
  return impl_->pilot.wiring().find(name, false);
}
std::span<double> Controller::sensor(std::string_view name) {
  return impl_->pilot.wiring().find(name, true);
}
std::span<float> Controller::image(std::string_view name) { return impl_->hardware.image(name); }
std::span<double> Controller::command() noexcept { return impl_->loop.command(); }
Status Controller::set_prompt(std::string_view prompt) noexcept {
  return impl_->hardware.set_prompt(prompt);
}

const ControlStatus& Controller::step(double now, double measured) noexcept {
  return impl_->pilot.step(now, measured);
}
std::span<const JointTarget> Controller::targets() const noexcept { return impl_->pilot.targets(); }
bool Controller::is_due(double time) const noexcept { return impl_->pilot.is_due(time); }
void Controller::warm() noexcept { impl_->pilot.actor().warm(); }

void Controller::stand() noexcept { impl_->pilot.wish(controller::Pilot::Wish::stand); }
void Controller::start() noexcept { impl_->pilot.wish(controller::Pilot::Wish::run); }
void Controller::stop() noexcept { impl_->pilot.wish(controller::Pilot::Wish::damp); }
void Controller::clear() noexcept { impl_->pilot.clear(); }

// NOLINTBEGIN(bugprone-exception-escape): it is not the swap of two objects
std::uint64_t Controller::swap(const std::filesystem::path& policy) {
  return swap(policy, impl_->acting.policy);
}

std::uint64_t Controller::swap(const std::filesystem::path& policy, const PolicyOptions& options) {
  controller::ActorOptions acting = impl_->acting;
  acting.policy = options;
  acting.policy.settings.clear();
  for (const auto& [name, value] : options.settings)
    robot::add_policy_setting(acting.policy.settings, name, value);
  if (!options.on_note) acting.policy.on_note = impl_->acting.policy.on_note;
  const Location location(policy, acting.policy.on_note);
  impl_->check_same_robot(location);
  return impl_->pilot.seat(location, acting);
}
// NOLINTEND(bugprone-exception-escape)

void Controller::close_log() { impl_->pilot.close_log(); }

double Loop::wait(Controller& controller) noexcept {
  if (!controller.is_due(impl_->next())) return wait();
  return impl_->wait(
      {[](void* it) noexcept { static_cast<Controller*>(it)->warm(); }, &controller});
}

}  // namespace motoric
