#include "sim/myo/resample.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace motoric::sim::myo {
namespace {

using Values = std::vector<double>;

constexpr double max_frames = 1e7;

/// The second derivatives m of the not-a-knot cubic spline through y, at knots one apart:
///
///     m[i−1] + 4 m[i] + m[i+1] = 6 Δ²y[i],    m[0] − 2 m[1] + m[2] = 0, and so at the other end.
///
/// The two give m[1] = Δ²y[1]. Three points make a parabola, and two a line.
Values fit_spline(const Values& y) {
  const std::size_t n = y.size();
  const auto curvature = [&](std::size_t i) { return y[i - 1] - 2 * y[i] + y[i + 1]; };
  Values m(n, n < 3 ? 0 : curvature(1));
  if (n < 4) return m;
  m[n - 2] = curvature(n - 2);
  Values carry(n, 0);  // of Thomas's algorithm
  for (std::size_t i = 2; i < n - 2; ++i) {
    carry[i] = 1 / (4 - carry[i - 1]);
    m[i] = (6 * curvature(i) - m[i - 1]) * carry[i];
  }
  for (std::size_t i = n - 3; i >= 2; --i) m[i] -= carry[i] * m[i + 1];
  m[0] = 2 * m[1] - m[2];
  m[n - 1] = 2 * m[n - 2] - m[n - 3];
  return m;
}

/// A point `fraction` of the way from one frame to the next.
struct Position {
  std::size_t frame;
  double fraction;
};

/// `step` frames apart, from the first of `length`.
std::vector<Position> space_evenly(std::size_t count, double step, std::size_t length) {
  std::vector<Position> positions(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double at = static_cast<double>(i) * step;
    const std::size_t frame = std::min(static_cast<std::size_t>(at), length - 2);
    positions[i] = {frame, at - static_cast<double>(frame)};
  }
  return positions;
}

Table interpolate(const Table& table, const std::vector<Position>& positions) {
  Table result(positions.size(), table.width);
  Values y(table.rows());
  for (std::size_t column = 0; column < table.width; ++column) {
    for (std::size_t row = 0; row < y.size(); ++row) y[row] = table[row][column];
    const Values m = fit_spline(y);
    for (std::size_t row = 0; row < positions.size(); ++row) {
      const auto [i, b] = positions[row];
      const double a = 1 - b;
      result[row][column] = static_cast<float>(
          a * y[i] + b * y[i + 1] + ((a * a * a - a) * m[i] + (b * b * b - b) * m[i + 1]) / 6);
    }
  }
  return result;
}

/// The root's quaternion, with the sign of the frame before.
Quaternion slerp(const Table& qpos, Position at) {
  Quaternion q = Quaternion::unit(&qpos[at.frame][3]);
  const Quaternion next = Quaternion::unit(&qpos[at.frame + 1][3]);
  Vector turn{};
  mju_subQuat(turn.data(), next.data(), q.data());
  mju_quatIntegrate(q.data(), turn.data(), at.fraction);
  return q;
}

/// Forward differences, and a backward one for the last frame.
Table differentiate(const Table& qpos, double frequency, const mjModel& model) {
  Table qvel(qpos.rows(), model.nv);
  Values velocity(model.nv);
  for (std::size_t frame = 0; frame < qpos.rows(); ++frame) {
    const std::size_t from = std::min(frame, qpos.rows() - 2);
    const Values before(qpos[from].begin(), qpos[from].end());
    const Values after(qpos[from + 1].begin(), qpos[from + 1].end());
    mj_differentiatePos(&model, velocity.data(), 1 / frequency, before.data(), after.data());
    std::ranges::copy(velocity, qvel[frame].begin());
  }
  return qvel;
}

}  // namespace

Clip resample(const Clip& clip, double frequency, const mjModel& model) {
  const auto length = static_cast<double>(clip.length());
  const double ratio = clip.frequency / frequency;
  const double whole = std::round(ratio);
  const bool skips = std::abs(ratio - whole) < 1e-9;
  // Halves round to even, as in Python.
  const double count =
      skips ? std::ceil(length / whole) : std::nearbyint(length * frequency / clip.frequency);
  if (count < 2 || count > max_frames) {
    fail("the clip {} has {} frames at {} Hz, and so {} at {} Hz; give from 2 to 10,000,000",
         clip.name, length, clip.frequency, count, frequency);
  }
  const std::vector<Position> positions = space_evenly(
      static_cast<std::size_t>(count), skips ? whole : (length - 1) / (count - 1), clip.length());

  Clip result{clip.name, frequency, interpolate(clip.qpos, positions)};
  for (std::size_t frame = 0; frame < result.length(); ++frame) {
    const std::span<float> qpos = result.qpos[frame];
    qpos[0] -= clip.qpos[0][0];
    qpos[1] -= clip.qpos[0][1];
    if (!skips) std::ranges::copy(slerp(clip.qpos, positions[frame]), &qpos[3]);
  }
  result.qvel =
      ratio > 1 ? differentiate(result.qpos, frequency, model) : interpolate(clip.qvel, positions);
  return result;
}

}  // namespace motoric::sim::myo
