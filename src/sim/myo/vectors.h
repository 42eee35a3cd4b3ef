#pragma once

#include <mujoco/mujoco.h>

#include <array>
#include <span>

namespace motoric::sim::myo {

struct Vector : std::array<double, 3> {
  template <class Number>
  static Vector at(const Number* values) {
    return {{values[0], values[1], values[2]}};
  }

  double norm() const { return mju_norm3(data()); }

  friend Vector operator+(const Vector& a, const Vector& b) {
    return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}};
  }
  friend Vector operator-(const Vector& a, const Vector& b) {
    return {{a[0] - b[0], a[1] - b[1], a[2] - b[2]}};
  }
  friend Vector cross(const Vector& a, const Vector& b) {
    Vector product{};
    mju_cross(product.data(), a.data(), b.data());
    return product;
  }
};

/// w, x, y, z
struct Quaternion : std::array<double, 4> {
  template <class Number>
  static Quaternion unit(const Number* values) {
    Quaternion q{{values[0], values[1], values[2], values[3]}};
    mju_normalize4(q.data());
    return q;
  }
};

/// A matrix, row by row.
struct Rotation : std::array<double, 9> {
  template <class Number>
  static Rotation at(const Number* values) {
    Rotation rotation{};
    for (std::size_t i = 0; i < rotation.size(); ++i) rotation[i] = values[i];
    return rotation;
  }
  static Rotation of(const Quaternion& q) {
    Rotation rotation{};
    mju_quat2Mat(rotation.data(), q.data());
    return rotation;
  }

  Rotation transposed() const {
    Rotation other{};
    mju_transpose(other.data(), data(), 3, 3);
    return other;
  }
  /// The axis times the angle, which is from 0 to π.
  Vector vector() const {
    Quaternion q{};
    mju_mat2Quat(q.data(), data());
    Vector turn{};
    mju_quat2Vel(turn.data(), q.data(), 1);
    return turn;
  }

  friend Vector operator*(const Rotation& r, const Vector& v) {
    Vector product{};
    mju_mulMatVec3(product.data(), r.data(), v.data());
    return product;
  }
  friend Rotation operator*(const Rotation& a, const Rotation& b) {
    Rotation product{};
    mju_mulMatMat(product.data(), a.data(), b.data(), 3, 3, 3);
    return product;
  }
};

}  // namespace motoric::sim::myo
