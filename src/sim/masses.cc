#include "sim/masses.h"

#include <algorithm>
#include <array>

namespace motoric::sim {
namespace {

std::span<mjtNum> view(mjtNum* values, mjtSize size) {
  return {values, static_cast<std::size_t>(size)};
}

auto given_arrays(const mjModel& model) {
  return std::array{view(model.body_mass, model.nbody), view(model.body_inertia, 3 * model.nbody),
                    view(model.body_ipos, 3 * model.nbody)};
}

auto derived_arrays(mjModel& model) {
  return std::array{
      view(model.body_subtreemass, model.nbody),    view(model.body_invweight0, 2 * model.nbody),
      view(model.dof_invweight0, model.nv),         view(model.dof_M0, model.nv),
      view(model.tendon_invweight0, model.ntendon), view(&model.stat.meaninertia, 1)};
}

template <class From, class To>
void copy_each(const From& from, const To& to) {
  for (std::size_t i = 0; i < to.size(); ++i) std::ranges::copy(from[i], to[i].begin());
}

}  // namespace

void Masses::free_centre(mjModel& model, int body) noexcept {
  model.body_sameframe[body] = mjSAMEFRAME_NONE;
  std::fill_n(model.geom_sameframe + std::max(model.body_geomadr[body], 0),
              model.body_geomnum[body], mjSAMEFRAME_NONE);
  for (int site = 0; site < model.nsite; ++site) {
    if (model.site_bodyid[site] == body) model.site_sameframe[site] = mjSAMEFRAME_NONE;
  }
  // The midphase's bounding boxes are laid out about the old centre.
  model.opt.disableflags |= mjDSBL_MIDPHASE;
}

Masses::Masses(const mjModel& model) : scratch_(mj_copyModel(nullptr, &model)) { keep(model); }

void Masses::keep(const mjModel& model) {
  kept_.clear();
  for (const auto values : given_arrays(model)) kept_.emplace_back(values.begin(), values.end());
}

void Masses::rewind(mjModel& model) const noexcept { copy_each(kept_, given_arrays(model)); }

// mj_setConst writes more than is wanted, such as the figure from which a muscle takes its
// strength. So it runs on a copy, and the model changes only where `exchange_state` looks.
void Masses::settle(Scene& scene) {
  copy_each(given_arrays(scene.model()), given_arrays(*scratch_));
  mj_resetData(&scene.model(), &scene.data());
  mj_setConst(scratch_.get(), &scene.data());
  copy_each(derived_arrays(*scratch_), derived_arrays(scene.model()));
}

void Masses::exchange_state(mjModel& model, robot::StateExchange& state) noexcept {
  for (const std::span<mjtNum> values : given_arrays(model)) state(values);
  for (const std::span<mjtNum> values : derived_arrays(model)) state(values);
}

}  // namespace motoric::sim
