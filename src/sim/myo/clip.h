#pragma once

#include <string>
#include <vector>

#include "sim/myo/sites.h"

namespace motoric::sim::myo {

/// No joint moves faster, in rad/s or m/s, unless the physics has blown up.
inline constexpr double max_joint_speed = 2000;

/// A row for each frame. Clips are float32 in their files, and many.
struct Table {
  std::size_t width = 0;
  std::vector<float> values;

  Table() = default;
  Table(std::size_t rows, std::size_t columns) : width(columns), values(rows * columns) {}

  std::size_t rows() const { return width == 0 ? 0 : values.size() / width; }
  std::span<float> operator[](std::size_t row) { return {&values[row * width], width}; }
  std::span<const float> operator[](std::size_t row) const { return {&values[row * width], width}; }
};

/// One motion, with the body's joints in the body's order.
struct Clip {
  std::string name;
  double frequency = 0;  ///< of its frames, in Hz
  Table qpos;
  Table qvel;
  Table site_rows;  ///< see `sites`

  std::size_t length() const { return qpos.rows(); }

  static constexpr std::size_t site_width = sizeof(Site) / sizeof(double);

  Vector site_position(std::size_t frame, std::size_t site) const {
    return Vector::at(&site_rows[frame][site * site_width]);
  }
  Sites sites(std::size_t frame) const;
  void append(const Sites& sites);
};

}  // namespace motoric::sim::myo
