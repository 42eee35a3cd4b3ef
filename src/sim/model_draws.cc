#include "sim/model_draws.h"

namespace motoric::sim {
namespace {

using Property = Alteration::Property;

/// Of every geom and pair, so that it is each contact's whatever their priorities.
void set_friction(mjModel& model, double friction) {
  for (int geom = 0; geom < model.ngeom; ++geom) model.geom_friction[3 * geom] = friction;
  for (int pair = 0; pair < model.npair; ++pair) {
    std::fill_n(model.pair_friction + 5 * pair, 2, friction);
  }
}

void free_centres(const std::vector<Alteration>& alterations, mjModel& model) {
  for (const Alteration& alteration : alterations) {
    if (alteration.property != Property::com_shift) continue;
    for (const std::size_t body : alteration.places) {
      Masses::free_centre(model, static_cast<int>(body));
    }
  }
}

}  // namespace

ModelDraws::Reach::Reach(const std::vector<Alteration>& alterations)
    : masses(std::ranges::any_of(alterations, &Alteration::is_of_bodies)),
      friction(std::ranges::count(alterations, Property::friction, &Alteration::property) > 0),
      tuning(std::ranges::any_of(alterations, &Alteration::is_of_joints)) {}

ModelDraws::ModelDraws(Alterations alterations, Scene& scene, Drives& drives)
    : drawn_(std::move(alterations.drawn)), reach_(drawn_), tuning_(drives.joint_count()) {
  free_centres(alterations.fixed, scene.model());
  free_centres(drawn_, scene.model());
  if (reach_.masses || Reach(alterations.fixed).masses) masses_.emplace(scene.model());
  Random unused(0);
  apply(alterations.fixed, unused, scene, drives);
  if (masses_) masses_->keep(scene.model());
  fixed_tuning_ = tuning_;
}

void ModelDraws::draw(std::uint64_t seed, Scene& scene, Drives& drives) {
  if (masses_) masses_->rewind(scene.model());
  tuning_ = fixed_tuning_;
  Random random(seed);
  apply(drawn_, random, scene, drives);
}

void ModelDraws::apply(const std::vector<Alteration>& alterations, Random& random, Scene& scene,
                       Drives& drives) {
  for (const Alteration& alteration : alterations) {
    for (std::size_t i = 0; i < alteration.places.size(); ++i) {
      alter(alteration, i, random, scene.model());
    }
  }
  const Reach reach(alterations);
  if (masses_ && reach.masses) masses_->settle(scene);
  if (reach.friction) set_friction(scene.model(), friction_);
  if (reach.tuning) drives.tune(tuning_, scene.model());
}

void ModelDraws::alter(const Alteration& alteration, std::size_t i, Random& random,
                       mjModel& model) noexcept {
  const std::size_t place = alteration.places[i];
  const auto draw = [&](std::size_t element) { return alteration.bounds.draw(element, random); };
  switch (alteration.property) {
    case Property::mass_scale: {
      const double factor = draw(i);
      model.body_mass[place] *= factor;
      mju_scl3(model.body_inertia + 3 * place, model.body_inertia + 3 * place, factor);
      break;
    }
    case Property::payload: model.body_mass[place] += draw(i); break;
    case Property::com_shift:
      for (std::size_t axis = 0; axis < 3; ++axis) model.body_ipos[3 * place + axis] += draw(axis);
      break;
    case Property::friction: friction_ = draw(i); break;
    case Property::kp_scale: tuning_[place].kp *= draw(i); break;
    case Property::kd_scale: tuning_[place].kd *= draw(i); break;
    case Property::strength: tuning_[place].strength *= draw(i); break;
  }
}

void ModelDraws::exchange_state(robot::StateExchange& state, Scene& scene,
                                Drives& drives) noexcept {
  if (reach_.masses) Masses::exchange_state(scene.model(), state);
  if (reach_.friction) {
    state(friction_);
    if (state.is_loading()) set_friction(scene.model(), friction_);
  }
  if (reach_.tuning) {
    for (Tuning& joint : tuning_) state(joint.kp, joint.kd, joint.strength);
    if (state.is_loading()) drives.tune(tuning_, scene.model());
  }
}

}  // namespace motoric::sim
