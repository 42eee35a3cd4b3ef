#include "train/distill/measurements.h"

#include <cmath>

#include "checkpoint/integrity/hash.h"
#include "checkpoint/npz.h"
#include "controller/feed.h"
#include "controller/logged_sight.h"
#include "core/text.h"

namespace motoric::train::distill {
namespace {

Array read_floats(const NpzReader& reader, const std::string& file, const std::string& name,
                  const Shape& ranks, std::string_view wanted) {
  if (std::ranges::count(reader.names(), name) == 0) {
    fail(
        "{}: has no array '{}', but [{}]; save it with numpy.savez(file, depth=..., "
        "measured=...)",
        file, name, join(reader.names()));
  }
  Array array = reader.read(name);
  if (std::ranges::count(ranks, array.shape().size()) == 0 || array.size() == 0) {
    fail("{}: '{}' has shape {}, but should be {}, with a sample or more", file, name,
         format_shape(array.shape()), wanted);
  }
  if (number_kind(array.dtype()) != NumberKind::floating) {
    fail("{}: '{}' has the type {}; convert it to floats, in the units of training", file, name,
         dtype_name(array.dtype()));
  }
  array = to_float32(std::move(array));
  if (const std::size_t at = find_non_finite(array.floats()); at < array.size()) {
    fail("{}: '{}' is not finite at {}; leave that sample out", file, name,
         format_position(at, array.shape()));
  }
  return array;
}

void read_archive(const std::filesystem::path& path, Array& depth, Array& measured) {
  const std::string file = path.string();
  const NpzReader reader(path);
  depth = read_floats(reader, file, "depth", {3, 4},
                      "[samples, rows, columns] or [samples, rows, columns, 1]");
  // What `sim --record` writes serves as a log.
  const auto has = [&](const char* name) { return std::ranges::count(reader.names(), name) > 0; };
  measured =
      read_floats(reader, file, has("privileged") && !has("measured") ? "privileged" : "measured",
                  {2}, "[samples, privileged values]");
  if (Shape shape = depth.shape(); shape.size() == 3) {
    shape.push_back(1);
    depth = std::move(depth).reshaped(shape);
  }
  if (measured.shape()[0] != depth.shape()[0]) {
    fail("{}: 'depth' has {} samples and 'measured' has {}; give each image its measurement", file,
         depth.shape()[0], measured.shape()[0]);
  }
}

/// The place of the sensor "measured" among a log's readings, and its size; zeros without one.
std::pair<std::size_t, std::size_t> find_measured(const flight::Manifest& manifest) {
  std::size_t offset = 0;
  for (const auto& [name, size] : manifest.readings) {
    if (name == "sensor_measured") return {offset, size};
    offset += size;
  }
  return {};
}

/// A sample is each step at which the policy looked and the measurement was finite. A simulation's
/// log has the critic's terms for that.
void read_flight_log(const std::filesystem::path& path, Array& depth, Array& measured) {
  const flight::LogReader log(path);
  const controller::LoggedSight sight(log.manifest());
  const std::optional<std::size_t> camera = controller::find_depth_camera(sight);
  const auto [offset, sensor_size] = find_measured(log.manifest());
  const std::size_t size = sensor_size > 0 ? sensor_size : sight.width() - sight.policy_size();

  // The first pass only counts, so that the images are held once.
  const auto each_sample = [&](const auto& take) {
    std::size_t count = 0;
    log.each_step([&](const flight::LoggedStep& step) {
      if (step.images[*camera].empty() || step.readings.empty()) return;
      std::vector<float> values(step.observation.end() - std::min(size, sight.width()),
                                step.observation.end());
      if (sensor_size > 0) values.assign(&step.readings[offset], &step.readings[offset] + size);
      if (is_finite(values)) take(count++, step.images[*camera], values);
    });
    return count;
  };
  const std::size_t rows = camera && size > 0 ? each_sample([](auto&&...) {}) : 0;
  if (rows == 0) {
    fail(
        "{}: has no step with both a depth image and a measurement; give the controller a sensor "
        "named 'measured', and write NaN to it while there is none",
        path.string());
  }
  const robot::Camera& view = sight.cameras()[*camera];
  depth = Array(DType::float32, {rows, view.rows, view.columns, 1});
  measured = Array(DType::float32, {rows, size});
  each_sample([&](std::size_t row, std::span<const float> image, std::span<const float> values) {
    if (row >= rows) return;  // The log is still being written.
    std::ranges::copy(image, &depth.floats()[row * image.size()]);
    std::ranges::copy(values, &measured.floats()[row * size]);
  });
}

}  // namespace

Measurements::Measurements(const std::filesystem::path& path) : file(path.string()) {
  (flight::is_log_name(path) ? read_flight_log : read_archive)(path, depth, measured);
}

std::string Measurements::digest() const {
  return fmt::format("{:016x}{:016x}", integrity::hash_bytes(depth.bytes()),
                     integrity::hash_bytes(measured.bytes()));
}

models::Example Measurements::example() const {
  return {"relay", file,
          [this](const std::string& name) { return name == "depth" ? &depth : nullptr; }};
}

}  // namespace motoric::train::distill
