#pragma once

#include <array>
#include <bitset>
#include <span>

#include "core/random.h"
#include "robot/camera.h"
#include "robot/field.h"
#include "robot/readings.h"

namespace motoric::robot {

/// Rows and columns, written as `[48, 64]`, as `48x64`, or as one number for both.
std::array<std::size_t, 2> read_image_size(const Field& field);

/// A `depth_camera` or `colour_camera` of the observation. Its image is no part of the flat input.
struct CameraTerm {
  /// Nothing for a term of another kind.
  static std::optional<CameraTerm> read(const Field& term, const Inventory& inventory,
                                        double noise_level);
  /// Those of both kinds, without `name`, `term` and the keys that any term has.
  static const Names& own_keys();

  /// Turns what the camera measured, in metres or from 0 to 255, into what the policy sees. With no
  /// `source` of noise, none is added.
  void finish(std::span<float> image, Random* source = nullptr) const noexcept;

  Camera camera;
  std::string device;  ///< one of the inventory's cameras
  /// It sees between these depths, in metres, and gives `far` where it sees nothing.
  double near = 0.01;
  double far = 10;
  std::bitset<6> groups = 0b111;  ///< the geoms that a simulation shows it
  double noise = 0;               ///< the half-width of uniform draws
  double offset = 0;
  double scale = 1;
  double low = 0;
  double high = 255;
};

}  // namespace motoric::robot
