#pragma once

#include <functional>
#include <span>

#include "robot/field.h"
#include "robot/observation_part.h"
#include "robot/readings.h"

namespace motoric::robot {

struct Robot;

/// The raw numbers of a term. `read` keeps no state, and never allocates or throws.
struct Source {
  std::size_t size = 0;
  std::function<void(const Readings&, const Memory&, std::span<double>)> read;
  ObservationPart::Kind kind = ObservationPart::Kind::proprioception;
  std::size_t row_length = 0;  ///< of a height map: how many points lie along the fastest axis
  std::vector<std::size_t> sensors;  ///< those of the inventory that it reads
};

/// A term of the file, with what it may refer to. Of `robot`, only the terms are still unread.
struct TermContext {
  const Field& term;
  const Robot& robot;
  const Inventory& inventory;
  std::vector<GroundPoint>& ground_points;  ///< a term adds those that it reads
};

struct TermKind {
  /// What it takes besides readings. A real robot has no scene.
  enum class Needs { nothing, sensors, scene };

  std::string name;
  /// Its own keys. A term with `joints` has an element for each joint, and that key picks by name.
  Names keys;
  Source (*make)(const TermContext&);
  std::vector<Reading> reads;
  Needs needs = Needs::nothing;
};

/// The one table of terms, from which observations, rewards, falls and success all draw.
const std::vector<TermKind>& term_kinds();

}  // namespace motoric::robot
