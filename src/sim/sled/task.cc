#include "sim/sled/task.h"

#include <algorithm>
#include <cmath>

#include "sim/sled/scene.h"

namespace motoric::sim::sled {
namespace {

constexpr std::array<double, joint_count> home{0, 0.68, 0, 2.2, 0, 0.05, 0};
constexpr double top_speed = 6;  // rad/s
constexpr int substeps = 8;
constexpr int most_coasting_periods = 32;
constexpr Point mark{1, 0};
constexpr double mark_radius = 0.06;

/// middle + spread · u, for u from −1 to 1.
struct Range {
  double middle;
  double spread;

  double at(double u) const { return middle + spread * u; }
  double place_of(double value) const { return (value - middle) / spread; }
};

constexpr Range masses{2.6, 2.4};
constexpr Range load_heights{0.07, 0.05};
constexpr Range frictions{0.2, 0.1};
constexpr Range half_widths{0.08, 0.03};

/// A step's reward is the change in this, so a return is the change over the episode.
double potential(double miss) { return -miss / 0.6 + 0.5 * std::exp(-miss / 0.1); }

int find(const Scene& scene, mjtObj type, const std::string& name) {
  return scene.ids(type, {name}).front();
}

}  // namespace

std::array<float, privileged_size> scale_privileged(double mass, double friction) {
  return {static_cast<float>(masses.place_of(mass)),
          static_cast<float>(frictions.place_of(friction))};
}

SledTask::SledTask(const Settings& settings, Ending ending)
    : settings_(settings),
      ending_(ending),
      scene_(make_scene()),
      masses_(scene_.model()),
      body_(find(scene_, mjOBJ_BODY, "sled")),
      box_(find(scene_, mjOBJ_GEOM, "sled")),
      paint_(find(scene_, mjOBJ_GEOM, "paint")),
      load_(find(scene_, mjOBJ_GEOM, "load")) {
  using enum robot::Camera::Kind;
  for (const std::string name : {"depth", "side", "top", "front"}) {
    const bool is_depth = name == "depth";
    const auto [rows, columns] = is_depth ? settings.depth_size : settings.colour_size;
    cameras_.push_back({name, is_depth ? depth : colour, rows, columns});
    // The mark, in group 2, is paint and has no depth.
    views_.push_back({.camera = find(scene_, mjOBJ_CAMERA, name),
                      .rows = rows,
                      .columns = columns,
                      .groups = is_depth ? 0b011U : 0b111U});
  }
  View bare = views_.front();
  bare.groups = 0b001;
  table_depths_.resize(cameras_.front().size());
  noise_.resize(table_depths_.size());
  caster_.depth(scene_, bare, table_depths_);
  reset(0);
}

std::vector<robot::ObservationPart> SledTask::observation_parts() const {
  return {{.name = "joint_from_default", .shape = {joint_count}},
          {.name = "joint_velocity", .shape = {joint_count}}};
}

void SledTask::check_agent(std::size_t observation_size, std::size_t action_size) const {
  if ((observation_size == policy_size() || observation_size == width()) &&
      action_size == joint_count)
    return;
  fail(
      "the sled task shows {} values, or {} with the mass and the friction, and takes {} actions, "
      "but the policy takes {} and gives {}; use one that was trained on the sled",
      policy_size(), width(), joint_count, observation_size, action_size);
}

std::optional<int> SledTask::camera() const { return find(scene_, mjOBJ_CAMERA, "film"); }

double SledTask::mass() const { return masses.at(true_looks_.load); }

double SledTask::friction() const {
  const auto [low, high] = settings_.friction_scale;
  return Random(~seed_).uniform(low, high) * frictions.at(true_looks_.width);
}

Point SledTask::position() const {
  return {scene_.data().qpos[joint_count], scene_.data().qpos[joint_count + 1]};
}

// The resting point is p + v |v| / (2 μ g).
double SledTask::miss() const {
  const mjtNum* v = scene_.data().qvel + joint_count;
  const double reach = std::hypot(v[0], v[1]) / (2 * friction() * gravity);
  const auto [x, y] = position();
  return std::hypot(x + reach * v[0] - mark[0], y + reach * v[1] - mark[1]);
}

void SledTask::shape_geoms() noexcept {
  mjModel& model = scene_.model();
  model.geom_size[3 * box_ + 1] = half_widths.at(true_looks_.width);
  model.geom_friction[3 * box_] = friction();

  const Looks& shown = settings_.wrong_image ? other_looks_ : true_looks_;
  const double half_height = load_heights.at(shown.load) / 2;
  model.geom_size[3 * paint_ + 1] = half_widths.at(shown.width);
  model.geom_size[3 * load_ + 1] = half_height;
  model.geom_pos[3 * load_ + 2] = model.geom_size[3 * box_ + 2] + half_height;
}

// A uniform box: Iₓ = m (b² + c²) / 3 for half-sizes a, b and c.
void SledTask::weigh() {
  mjModel& model = scene_.model();
  const mjtNum* half = model.geom_size + 3 * box_;
  model.body_mass[body_] = mass();
  for (int axis = 0; axis < 3; ++axis) {
    model.body_inertia[3 * body_ + axis] =
        mass() * (mju_dot3(half, half) - half[axis] * half[axis]) / 3;
  }
  masses_.settle(scene_);
}

void SledTask::reset(std::uint64_t seed) {
  Random random(seed);
  for (Looks* looks : {&true_looks_, &other_looks_})
    *looks = {random.uniform(-1, 1), random.uniform(-1, 1)};
  seed_ = random.bits();
  shape_geoms();
  weigh();

  mjData& data = scene_.data();
  mj_resetData(&scene_.model(), &data);
  for (std::size_t i = 0; i < joint_count; ++i)
    data.qpos[i] = home[i] + random.uniform(-0.03, 0.03);
  for (std::size_t i = 0; i < 2; ++i) data.qpos[joint_count + i] += random.uniform(-0.005, 0.005);
  steps_ = 0;
  coasting_.clear();
  observe();
}

void SledTask::run_period() {
  for (int i = 0; i < substeps; ++i) scene_.step();
}

void SledTask::coast() {
  constexpr double resting_speed = 0.005;  // m/s and rad/s; the sled then has 0.02 mm to go
  const mjModel& model = scene_.model();
  mjData& data = scene_.data();
  mju_zero(data.ctrl, joint_count);
  const auto moves = [](mjtNum speed) { return std::abs(speed) > resting_speed; };
  coasting_.emplace_back(data.qpos, data.qpos + model.nq);
  for (int i = 0; i < most_coasting_periods && std::any_of(data.qvel, data.qvel + model.nv, moves);
       ++i) {
    run_period();
    coasting_.emplace_back(data.qpos, data.qpos + model.nq);
  }
}

robot::Score SledTask::step(std::span<const float> action) {
  robot::Score score{.reward = -potential(miss())};
  for (std::size_t i = 0; i < joint_count; ++i) {
    const double clipped = std::clamp(action[i], -1.0F, 1.0F);
    scene_.data().ctrl[i] = top_speed * clipped;
    score.reward -= 0.002 * clipped * clipped;
  }
  run_period();
  score.reward += potential(miss());

  coasting_.clear();
  score.finished = ++steps_ >= episode_steps();
  if (score.finished) {
    if (ending_ == Ending::coast) coast();
    score.succeeded = miss() <= mark_radius;
  }
  observe();
  return score;
}

void SledTask::observe() noexcept {
  const mjData& data = scene_.data();
  for (std::size_t i = 0; i < joint_count; ++i) {
    observation_[i] = static_cast<float>(2 * (data.qpos[i] - home[i]));
    observation_[joint_count + i] = static_cast<float>(data.qvel[i] / 3);
  }
  std::ranges::copy(scale_privileged(mass(), friction()), observation_.begin() + proprio_size);
}

// depth = clip((z_table − z) / 0.1, 0, 3) + N(0, 0.02²)
void SledTask::look(std::size_t camera, std::span<float> image) {
  if (camera > 0) return caster_.colour(scene_, views_.at(camera), image);
  caster_.depth(scene_, views_.front(), image);
  Random(Random(seed_, steps_).bits()).fill_normal(noise_);
  for (std::size_t i = 0; i < image.size(); ++i)
    image[i] = std::clamp((table_depths_[i] - image[i]) * 10, 0.0F, 3.0F) + 0.02F * noise_[i];
}

void SledTask::exchange_state(robot::StateExchange& state) {
  state(scene_, true_looks_, other_looks_, seed_, steps_);
  Masses::exchange_state(scene_.model(), state);
  if (!state.is_loading()) return;
  shape_geoms();
  observe();
}

}  // namespace motoric::sim::sled
