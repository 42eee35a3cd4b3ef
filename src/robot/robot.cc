#include "robot/robot.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/text.h"

namespace motoric::robot {
namespace {

constexpr std::size_t max_terms = 256;
constexpr std::size_t max_values_kept = 1'000'000;

Joints read_joints(const Field& section, const Inventory& inventory) {
  section.allow_keys({"names", "default", "kp", "kd", "damping"});
  Joints joints;
  for (const std::size_t place : section.at("names").names(inventory.joints, "joint")) {
    joints.names.push_back(inventory.joints[place]);
  }
  joints.default_pose = section.numbers_or("default", joints.size(), {});
  joints.kp = section.numbers_or("kp", joints.size(), {}, &Field::non_negative_number);
  joints.kd = section.numbers_or("kd", joints.size(), {}, &Field::non_negative_number);
  return joints;
}

Action read_action(const Field& section, const Joints& joints) {
  section.allow_keys({"type", "joints", "clip", "scale", "offset", "limits", "initial", "between"});
  Action action;
  action.type = static_cast<Action::Type>(
      section.at("type").word({"position", "increment", "torque", "control"}));
  if (const auto driven = section.find("joints")) {
    action.joints = driven->names(joints.names, "listed joint");
  } else {
    action.joints.resize(joints.size());
    std::iota(action.joints.begin(), action.joints.end(), 0);
  }
  if (const auto offset = section.find("offset");
      offset && action.type == Action::Type::increment) {
    offset->refuse("an increment adds to the previous target; use 'initial' for the first one");
  }

  const std::size_t size = action.size();
  Values rest(size);
  if (action.sets_positions()) {
    if (joints.default_pose.empty()) section.refuse("position targets need joints.default; add it");
    for (std::size_t i = 0; i < size; ++i) rest[i] = joints.default_pose[action.joints[i]];
  }
  action.clip = read_bounds(section, "clip", size);
  action.scale = section.numbers_or("scale", size, Values(size, 1));
  action.offset = section.numbers_or("offset", size, rest);
  action.limits = read_bounds(section, "limits", size);
  const std::optional<Field> initial = section.find("initial");
  action.starts_where_measured = initial && !initial->is_list() && !initial->is_map() &&
                                 lower_case(initial->text()) == "measured";
  if (action.starts_where_measured && !action.sets_positions())
    initial->refuse("only a position can be measured; give numbers");
  action.initial = action.starts_where_measured ? rest : section.numbers_or("initial", size, rest);
  if (const auto between = section.find("between"))
    action.interpolates = between->word({"hold", "interpolate"}) == 1;
  return action;
}

void refuse_idle_gains(const Field& joints, const Action& action) {
  for (const char* key : {"kp", "kd"}) {
    if (const auto gain = joints.find(key); gain && !action.sets_positions()) {
      gain->refuse("gains act only on an action of type position or increment; remove this key");
    }
  }
}

Values read_command(const Field& section) {
  if (!section.is_map()) return section.numbers();
  section.allow_keys({"low", "high", "interval", "standing"});
  return Values(section.at("low").numbers().size());
}

Names read_prompts(const Field& section) {
  Names prompts;
  for (const Field& item : section.one_or_more()) {
    if (trim(item.text()).empty()) item.refuse("the prompt is empty; say what the robot is to do");
    prompts.push_back(item.text());
  }
  return prompts;
}

Names read_feet(const Field& section, const Inventory& inventory) {
  Names feet;
  for (const std::size_t place : section.names(inventory.parts, "geom or body")) {
    feet.push_back(inventory.parts[place]);
  }
  return feet;
}

double read_phase(const Field& field) {
  const double phase = field.number();
  if (phase < 0 || phase > 1) {
    field.refuse(fmt::format("{} is not from 0 to 1; phases are in cycles, so π is 0.5", phase));
  }
  return phase;
}

Gait read_gait(const Field& section) {
  section.allow_keys({"frequency", "phases", "swing", "standing"});
  Gait gait{.frequency = section.at("frequency").positive_number()};
  for (const Field& phase : section.at("phases").one_or_more()) {
    gait.phases.push_back(read_phase(phase));
  }
  if (const auto swing = section.find("swing")) {
    gait.swing = swing->positive_number();
    if (gait.swing >= 1) swing->refuse("this is a part of the cycle; give a number below 1");
  }
  if (const auto standing = section.find("standing")) {
    standing->allow_keys({"below", "phase"});
    gait.standing = {standing->at("below").non_negative_number(),
                     read_phase(standing->at("phase"))};
  }
  return gait;
}

double read_noise_level(const Field& root) {
  const std::optional<Field> level = root.find("noise_level");
  if (!level) return 1;
  const auto has_noise = [](const Field& term) { return term.is_map() && term.find("noise"); };
  if (level->non_negative_number() > 0 &&
      std::ranges::none_of(root.at("observation").items(), has_noise)) {
    level->refuse("it multiplies each term's 'noise', but no term has one; add that key to them");
  }
  return level->number();
}

// Frameworks differ in both the order and the fill, and a wrong one gives no error, only a worse
// policy. So neither has a default.
History read_history(const std::optional<Field>& section) {
  if (!section) return {};
  if (section->is_map()) section->allow_keys({"length", "order", "fill"});
  if (!section->is_map() || !section->find("order") || !section->find("fill")) {
    section->refuse(
        "a history needs a length, an order and a fill: MuJoCo Playground's is "
        "{length: 3, order: newest_first, fill: zeros}; the other choices are oldest_first and "
        "first");
  }
  return {.length = section->at("length").count(1, max_steps_kept),
          .newest_first = section->at("order").word({"newest_first", "oldest_first"}) == 0,
          .starts_with_zeros = section->at("fill").word({"zeros", "first"}) == 0};
}

ObservationTerm read_lagged_term(const TermContext& context, Names keys) {
  ObservationTerm term{Signal(context, std::move(keys))};
  if (const auto lag = context.term.find("lag")) term.lag = lag->count(0, max_steps_kept);
  term.history = read_history(context.term.find("history"));
  return term;
}

ObservationTerm read_observation_term(const TermContext& context) {
  return read_lagged_term(context, {"noise", "lag", "history"});
}

ObservationTerm read_critic_term(const TermContext& context) {
  return read_lagged_term(context, {"lag", "history"});
}

RewardTerm::When read_when(const Field& field, const Robot& robot) {
  using enum RewardTerm::When;
  const auto when =
      static_cast<RewardTerm::When>(field.word({"always", "moving", "standing", "fallen"}));
  if ((when == moving || when == standing) && robot.command.empty()) {
    field.refuse("this needs the key 'command'; add it");
  }
  return when;
}

RewardTerm read_reward_term(const TermContext& context) {
  using Measure = RewardTerm::Measure;
  RewardTerm term{Signal(context, {"weight", "measure", "width", "when"})};
  if (const auto when = context.term.find("when")) term.when = read_when(*when, context.robot);
  term.weight = context.term.at("weight").number();
  if (const auto measure = context.term.find("measure")) {
    term.measure = static_cast<Measure>(measure->word({"sum", "square", "abs", "bell"}));
  }
  if (term.measure == Measure::bell) {
    term.width = context.term.at("width").positive_number();
  } else if (const auto width = context.term.find("width")) {
    width->refuse("only `measure: bell` has a width; add that, or remove this key");
  }
  return term;
}

Condition read_condition(const TermContext& context) {
  Condition condition{Signal(context, {"below", "above"})};
  condition.below = context.term.numbers_or("below", condition.signal.size(), {});
  condition.above = context.term.numbers_or("above", condition.signal.size(), {});
  if (condition.below.empty() && condition.above.empty()) {
    context.term.refuse("a condition needs 'below', 'above' or both; add one");
  }
  return condition;
}

Signal read_expert_term(const TermContext& context) {
  Signal signal(context, {});
  if (signal.size() != context.robot.action.size()) {
    context.term.refuse(
        fmt::format("this gives {} values, but the action has {}; `select` that many",
                    signal.size(), context.robot.action.size()));
  }
  return signal;
}

std::vector<Field> list_terms(const Field& section) {
  std::vector<Field> items = section.items();
  if (items.size() > max_terms) {
    section.refuse(fmt::format("{} terms are more than the limit of {}", items.size(), max_terms));
  }
  return items;
}

void read_observation(const Field& section, Robot& robot, const Inventory& inventory) {
  for (const Field& item : list_terms(section)) {
    if (auto camera = CameraTerm::read(item, inventory, robot.noise_level)) {
      robot.cameras.push_back(*std::move(camera));
    } else {
      robot.observation.push_back(
          read_observation_term({item, robot, inventory, robot.ground_points}));
    }
  }
}

template <class Term>
std::vector<Term> read_terms(const std::optional<Field>& section, Robot& robot,
                             const Inventory& inventory, Term (*read)(const TermContext&)) {
  if (!section) return {};
  const std::vector<Field> items = list_terms(*section);
  std::vector<Term> terms;
  terms.reserve(items.size());
  for (const Field& item : items)
    terms.push_back(read({item, robot, inventory, robot.ground_points}));
  return terms;
}

void check_observation_size(const Field& section, const Robot& robot) {
  if (robot.observation.empty() && !robot.cameras.empty())
    section.refuse("a policy takes numbers beside its images; add a term that is no camera");
  if (robot.observation.empty()) section.refuse("the list is empty; give at least one term");
  std::size_t kept = robot.width();
  for (const auto* terms : {&robot.observation, &robot.critic_observation}) {
    for (const ObservationTerm& term : *terms) kept += term.signal.size() * term.lag;
  }
  if (kept > max_values_kept) {
    section.refuse(fmt::format("with lags and histories this keeps {} values; the limit is {}",
                               format_count(kept), format_count(max_values_kept)));
  }
}

std::string show_sum(const Robot& robot) {
  std::string lines;
  for (const ObservationTerm& term : robot.observation) {
    lines +=
        fmt::format("  {} {:>4}  {}", lines.empty() ? ' ' : '+', term.size(), term.signal.name());
    if (term.history.length > 1) {
      lines += fmt::format(" ({} × a history of {})", term.signal.size(), term.history.length);
    }
    lines += '\n';
  }
  if (robot.observation_history.length > 1) {
    lines += fmt::format("  = {:>4}\n  × {:>4}  observation_history\n", robot.frame_size(),
                         robot.observation_history.length);
  }
  lines += fmt::format("  = {:>4}", robot.observation_size());
  if (robot.critic_observation.empty()) return lines;
  return lines + fmt::format(", or {} with critic_observation", robot.width());
}

std::size_t total_size(const std::vector<ObservationTerm>& terms) {
  std::size_t size = 0;
  for (const ObservationTerm& term : terms) size += term.size();
  return size;
}

}  // namespace

std::size_t Robot::frame_size() const { return total_size(observation); }

std::size_t Robot::width() const { return observation_size() + total_size(critic_observation); }

std::vector<ObservationPart> Robot::observation_parts() const {
  if (observation_history.length > 1)
    return {{.name = "observation_history", .shape = {observation_size()}}};
  std::vector<ObservationPart> parts;
  parts.reserve(observation.size());
  for (const ObservationTerm& term : observation) {
    parts.push_back(term.history.length == 1
                        ? term.signal.part()
                        : ObservationPart{.name = term.signal.name(), .shape = {term.size()}});
  }
  return parts;
}

Names Robot::element_names() const {
  Names names;
  for (std::size_t frame = 0; frame < observation_history.length; ++frame) {
    for (const ObservationTerm& term : observation) {
      for (std::size_t i = 0; i < term.size(); ++i)
        names.push_back(term.signal.element_name(i % term.signal.size()));
    }
  }
  return names;
}

Values Robot::resting_targets() const {
  return action.sets_positions() ? joints.default_pose : Values(joints.size());
}

void Robot::check_policy(std::size_t input_size, std::size_t output_size) const {
  if (input_size != observation_size() && input_size != width()) {
    fail(
        "{}: the observation's terms add up to {}, but the policy takes {}; compare them with "
        "those that it was trained on:\n{}",
        file, observation_size(), input_size, show_sum(*this));
  }
  if (output_size != action.size()) {
    Names driven;
    for (const std::size_t joint : action.joints) driven.push_back(joints.names[joint]);
    fail(
        "{}: the action has size {} ({}), but the policy gives {}; list the joints that it drives, "
        "in its order, as action.joints",
        file, action.size(), join(driven), output_size);
  }
}

bool is_standing(std::span<const double> command, double below) noexcept {
  return std::sqrt(std::inner_product(command.begin(), command.end(), command.begin(), 0.0)) <=
         below;
}

Robot read_acting_robot(const RobotFile& file, const Inventory& inventory) {
  const Field root = file.root();
  Robot robot{.file = file.path(), .control_period = root.at("control_period").positive_number()};
  robot.joints = read_joints(root.at("joints"), inventory);
  robot.action = read_action(root.at("action"), robot.joints);
  refuse_idle_gains(root.at("joints"), robot.action);
  robot.safety = read_safety(root.find("safety"), robot, inventory);
  if (const auto command = root.find("command")) robot.command = read_command(*command);
  if (const auto prompts = root.find("prompt")) robot.prompts = read_prompts(*prompts);
  if (const auto feet = root.find("feet")) robot.feet = read_feet(*feet, inventory);
  if (const auto gait = root.find("gait")) robot.gait = read_gait(*gait);
  robot.noise_level = read_noise_level(root);

  read_observation(root.at("observation"), robot, inventory);
  robot.observation_history = read_history(root.find("observation_history"));
  check_observation_size(root.at("observation"), robot);
  return robot;
}

Robot read_robot(const RobotFile& file, const Inventory& inventory) {
  const Field root = file.root();
  Robot robot = read_acting_robot(file, inventory);
  robot.critic_observation =
      read_terms(root.find("critic_observation"), robot, inventory, read_critic_term);
  check_observation_size(root.at("observation"), robot);
  robot.fall = read_terms(root.find("fall"), robot, inventory, read_condition);
  robot.reward = read_terms(root.find("reward"), robot, inventory, read_reward_term);
  if (const auto floor = root.find("reward_floor")) robot.reward_floor = floor->number();
  robot.success = read_terms(root.find("success"), robot, inventory, read_condition);
  robot.expert = read_terms(root.find("expert"), robot, inventory, read_expert_term);
  return robot;
}

}  // namespace motoric::robot
