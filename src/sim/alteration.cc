#include "sim/alteration.h"

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim {
namespace {

using robot::Field;
using robot::Names;
using Property = Alteration::Property;

/// In the order of Property.
const Names& property_keys() {
  static const Names keys{"mass_scale", "payload",  "com_shift", "friction",
                          "kp_scale",   "kd_scale", "strength"};
  return keys;
}

class Reader {
 public:
  Reader(const Scene& scene, const robot::Joints& joints, const Drives& drives)
      : scene_(scene),
        joints_(joints),
        drives_(drives),
        least_masses_(scene.model().body_mass, scene.model().body_mass + scene.model().nbody) {}

  std::vector<Alteration> read(const std::optional<Field>& section, bool is_drawn) {
    std::vector<Alteration> alterations;
    if (!section) return alterations;
    for (const Field& row : section->one_or_more()) {
      std::ranges::move(read_row(row, is_drawn), std::back_inserter(alterations));
    }
    return alterations;
  }

 private:
  std::vector<Alteration> read_row(const Field& row, bool is_drawn) {
    Names keys = property_keys();
    keys.insert(keys.end(), {"bodies", "joints", "name"});
    row.allow_keys(keys);
    std::vector<Alteration> found;
    for (std::size_t i = 0; i < property_keys().size(); ++i) {
      if (row.find(keys[i])) found.push_back(read_one(row, static_cast<Property>(i), is_drawn));
    }
    if (found.empty()) row.refuse("nothing is altered; add one of " + join(property_keys()));
    const auto refuse_if_idle = [&](std::string_view key, auto is_used) {
      const std::optional<Field> field = row.find(key);
      if (!field || std::ranges::any_of(found, is_used)) return;
      field->refuse(fmt::format("nothing in this item acts on chosen {}; remove this key", key));
    };
    refuse_if_idle("bodies", &Alteration::is_of_bodies);
    refuse_if_idle("joints", &Alteration::is_of_joints);
    return found;
  }

  Alteration read_one(const Field& row, Property property, bool is_drawn) {
    const std::string& key = property_keys()[static_cast<std::size_t>(property)];
    const Field value = row.at(key);
    Alteration alteration{.property = property, .places = {0}};
    if (alteration.is_of_bodies()) alteration.places = read_bodies(row, property);
    if (alteration.is_of_joints()) alteration.places = read_joints(row, value, property);
    const std::size_t size = property == Property::com_shift ? 3 : alteration.places.size();
    alteration.bounds = is_drawn ? robot::read_spread(row, key, size)
                                 : robot::Bounds{value.numbers(size), value.numbers(size)};

    const bool has_sign = property == Property::payload || property == Property::com_shift;
    if (!has_sign && std::ranges::min(alteration.bounds.low) < 0) {
      value.refuse(is_drawn ? "this reaches below zero; write [low, high], such as [0.9, 1.1]"
                            : "this is below zero, which it must not be");
    }
    if (alteration.is_of_bodies()) check_bodies(value, alteration);
    return alteration;
  }

  std::vector<std::size_t> read_bodies(const Field& row, Property property) const {
    const mjModel& model = scene_.model();
    std::vector<std::size_t> bodies;
    if (property == Property::mass_scale && !row.find("bodies")) {
      for (int body = 0; body < model.nbody; ++body) {
        if (moves(model, body) && model.body_mass[body] > 0) bodies.push_back(body);
      }
      return bodies;
    }
    Names names = scene_.names(mjOBJ_BODY);
    std::erase_if(names, [&](const std::string& name) {
      return !moves(model, mj_name2id(&model, mjOBJ_BODY, name.c_str()));
    });
    const std::vector<int> ids = scene_.ids(mjOBJ_BODY, names);
    for (const std::size_t i : row.at("bodies").names(names, "moving body"))
      bodies.push_back(ids[i]);
    return bodies;
  }

  std::vector<std::size_t> read_joints(const Field& row, const Field& value,
                                       Property property) const {
    const std::optional<Field> named = row.find("joints");
    std::vector<std::size_t> joints =
        named ? named->names(joints_.names, "listed joint") : drives_.driven_joints();
    for (const std::size_t joint : joints) {
      if (property == Property::strength ? drives_.has_strength(joint) : drives_.has_gains(joint)) {
        continue;
      }
      value.refuse(
          fmt::format("'{}' is not driven by {}; name the joints that are with the key 'joints', "
                      "or remove this",
                      joints_.names[joint],
                      property == Property::strength ? "a motor or a servo" : "position targets"));
    }
    return joints;
  }

  void check_bodies(const Field& value, const Alteration& alteration) {
    for (std::size_t i = 0; i < alteration.places.size(); ++i) {
      const std::size_t body = alteration.places[i];
      const char* name = mj_id2name(&scene_.model(), mjOBJ_BODY, static_cast<int>(body));
      const std::string label = name == nullptr ? "a body" : fmt::format("'{}'", name);
      if (alteration.property == Property::com_shift) {
        if (scene_.model().body_simple[body] == 0) continue;
        value.refuse(
            fmt::format("MuJoCo has fixed the centre of mass of {}; give that body "
                        "simple=\"false\" in the scene",
                        label));
      }
      double& mass = least_masses_[body];
      const double low = alteration.bounds.low[i];
      mass = alteration.property == Property::payload ? mass + low : mass * low;
      if (mass > 0) continue;
      value.refuse(
          fmt::format("this can leave {} with {:.3g} kg; keep every mass above zero", label, mass));
    }
  }

  const Scene& scene_;
  const robot::Joints& joints_;
  const Drives& drives_;
  robot::Values least_masses_;  ///< after the alterations so far
};

}  // namespace

Alterations read_alterations(const Field& root, const Scene& scene, const robot::Joints& joints,
                             const Drives& drives) {
  Reader reader(scene, joints, drives);
  return {.fixed = reader.read(root.find("changes"), false),
          .drawn = reader.read(root.find("randomize"), true)};
}

}  // namespace motoric::sim
