#pragma once

#include "sim/scene.h"

namespace motoric::sim {

/// Lets the masses, inertias and centres of mass of a compiled model change.
class Masses {
 public:
  /// Takes away the shortcuts by which MuJoCo relies on where a body's centre of mass lies. It must
  /// come before the constructor.
  static void free_centre(mjModel& model, int body) noexcept;

  explicit Masses(const mjModel& model);

  /// Makes the model's present masses those that `rewind` goes back to.
  void keep(const mjModel& model);
  void rewind(mjModel& model) const noexcept;
  /// Updates what MuJoCo derives from the masses, which spoils the scene's state.
  void settle(Scene& scene);

  /// The masses, and all that `settle` writes.
  static void exchange_state(mjModel& model, robot::StateExchange& state) noexcept;

 private:
  std::vector<std::vector<mjtNum>> kept_;
  std::unique_ptr<mjModel, Release> scratch_;
};

}  // namespace motoric::sim
