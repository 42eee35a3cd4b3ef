#include "sim/senses.h"

namespace motoric::sim {
namespace {

robot::BaseState read_free_joint(const mjModel& model, const mjData& data, int joint) {
  const mjtNum* pose = data.qpos + model.jnt_qposadr[joint];
  // A free joint's linear velocity is in the world's frame, and its angular one in the body's.
  const mjtNum* velocity = data.qvel + model.jnt_dofadr[joint];
  robot::BaseState base;
  mju_copy3(base.position.data(), pose);
  mju_copy4(base.orientation.data(), pose + 3);
  mju_normalize4(base.orientation.data());
  std::array<mjtNum, 4> inverse;
  mju_negQuat(inverse.data(), base.orientation.data());
  mju_rotVecQuat(base.linear_velocity.data(), velocity, inverse.data());
  mju_copy3(base.angular_velocity.data(), velocity + 3);
  return base;
}

robot::BaseState read_base(const mjModel& model, const mjData& data, BaseFrame frame) {
  if (frame.type == mjOBJ_JOINT) return read_free_joint(model, data, frame.id);
  const bool is_site = frame.type == mjOBJ_SITE;
  robot::BaseState base;
  mju_copy3(base.position.data(), (is_site ? data.site_xpos : data.xpos) + 3 * frame.id);
  mju_mat2Quat(base.orientation.data(), (is_site ? data.site_xmat : data.xmat) + 9 * frame.id);
  std::array<mjtNum, 6> twist;
  mj_objectVelocity(&model, &data, frame.type, frame.id, twist.data(), /*flg_local=*/1);
  mju_copy3(base.angular_velocity.data(), twist.data());
  mju_copy3(base.linear_velocity.data(), twist.data() + 3);
  return base;
}

}  // namespace

std::optional<BaseFrame> find_base(const std::optional<robot::Field>& name, const Scene& scene) {
  if (!name) {
    const std::optional<int> joint = scene.free_joint();
    return joint ? std::optional(BaseFrame{mjOBJ_JOINT, *joint}) : std::nullopt;
  }
  const int site = mj_name2id(&scene.model(), mjOBJ_SITE, name->text().c_str());
  if (site >= 0) return BaseFrame{mjOBJ_SITE, site};
  robot::Names frames = scene.names(mjOBJ_SITE);
  for (std::string& body : scene.names(mjOBJ_BODY)) frames.push_back(std::move(body));
  const std::string& body = frames[name->name(frames, "site or body")];
  return BaseFrame{mjOBJ_XBODY, mj_name2id(&scene.model(), mjOBJ_BODY, body.c_str())};
}

robot::Inventory take_inventory(const Scene& scene, bool has_base) {
  const mjModel& model = scene.model();
  robot::Inventory inventory{.has_base = has_base};
  for (const std::string& name : scene.names(mjOBJ_JOINT)) {
    const int id = mj_name2id(&model, mjOBJ_JOINT, name.c_str());
    if (model.jnt_type[id] != mjJNT_HINGE && model.jnt_type[id] != mjJNT_SLIDE) continue;
    inventory.joints.push_back(name);
    if (model.jnt_limited[id])
      inventory.joint_limits[name] = {model.jnt_range[2 * id], model.jnt_range[2 * id + 1]};
  }
  inventory.cameras = scene.names(mjOBJ_CAMERA);
  inventory.bodies = scene.names(mjOBJ_BODY);
  inventory.parts = inventory.geoms = scene.names(mjOBJ_GEOM);
  std::ranges::copy(inventory.bodies, std::back_inserter(inventory.parts));
  for (const std::string& name : scene.names(mjOBJ_SENSOR)) {
    const int id = mj_name2id(&model, mjOBJ_SENSOR, name.c_str());
    inventory.sensors.push_back({name, static_cast<std::size_t>(model.sensor_adr[id]),
                                 static_cast<std::size_t>(model.sensor_dim[id])});
  }
  return inventory;
}

Senses::Senses(const Scene& scene, const robot::Robot& robot, std::optional<BaseFrame> base,
               Feet feet)
    : control_period_(robot.control_period),
      joint_ids_(scene.ids(mjOBJ_JOINT, robot.joints.names)),
      body_ids_(scene.ids(mjOBJ_BODY, scene.names(mjOBJ_BODY))),
      geom_ids_(scene.ids(mjOBJ_GEOM, scene.names(mjOBJ_GEOM))),
      base_(base),
      ground_(scene.model(), joint_ids_),
      feet_(std::move(feet)),
      ground_points_(robot.ground_points),
      readings_{.joint_position = robot::Values(joint_ids_.size()),
                .joint_velocity = robot::Values(joint_ids_.size()),
                .joint_torque = robot::Values(joint_ids_.size()),
                .sensors = robot::Values(scene.model().nsensordata),
                .ground_height = robot::Values(ground_points_.size()),
                .feet = std::vector<robot::Foot>(robot.feet.size()),
                .masses = robot::Values(body_ids_.size()),
                .frictions = robot::Values(geom_ids_.size())} {}

void Senses::start(const Scene& scene) noexcept {
  std::ranges::fill(readings_.feet, robot::Foot{});
  read(scene, 0);
}

void Senses::exchange_state(robot::StateExchange& state) noexcept {
  for (robot::Foot& foot : readings_.feet) state(foot.touches, foot.air_time);
}

void Senses::read(const Scene& scene, double elapsed) noexcept {
  const mjModel& model = scene.model();
  const mjData& data = scene.data();
  for (std::size_t i = 0; i < joint_ids_.size(); ++i) {
    const int dof = model.jnt_dofadr[joint_ids_[i]];
    readings_.joint_position[i] = data.qpos[model.jnt_qposadr[joint_ids_[i]]];
    readings_.joint_velocity[i] = data.qvel[dof];
    readings_.joint_torque[i] = data.qfrc_actuator[dof];
  }
  std::copy_n(data.sensordata, readings_.sensors.size(), readings_.sensors.begin());
  std::ranges::transform(body_ids_, readings_.masses.begin(),
                         [&](int body) { return model.body_mass[body]; });
  std::ranges::transform(geom_ids_, readings_.frictions.begin(),
                         [&](int geom) { return model.geom_friction[3 * geom]; });
  if (base_) readings_.base = read_base(model, data, *base_);
  ground_.measure(scene, readings_.base, ground_points_, readings_.ground_height);
  feet_.measure(scene, ground_, elapsed, readings_.feet);
}

}  // namespace motoric::sim
