#pragma once

#include <optional>

#include "core/settings.h"
#include "flight/mcap.h"
#include "robot/camera.h"
#include "robot/observation_part.h"

namespace motoric::flight {

/// What a log's messages mean. It is the log's first record of metadata.
struct Manifest {
  struct Column {
    std::string name;
    std::size_t size;
  };

  static constexpr std::string_view record_name = "motoric";
  /// Throws Malformed, or Error for a later version.
  static Manifest parse(const mcap::Fields& fields, const std::string& file);
  mcap::Fields format() const;

  std::string robot_file;  ///< its text, with the overrides applied
  double period = 0;
  std::vector<std::string> joints;
  std::vector<Column> readings;               ///< a sensor's name begins with "sensor_"
  std::vector<robot::ObservationPart> parts;  ///< of the policy's share of the observation
  std::size_t width = 0;                      ///< of the observation, with any critic's terms
  std::size_t action_size = 0;
  std::vector<robot::Camera> cameras;

  std::size_t policy_size() const;
  std::size_t readings_size() const;
};

/// How to open a policy again as it was opened for the run. There is a record for each.
struct PolicyRecord {
  static constexpr std::string_view record_name = "motoric_policy";
  static PolicyRecord parse(const mcap::Fields& fields);
  mcap::Fields format() const;

  std::uint64_t number = 0;
  std::string location;
  std::string entry;
  Overrides settings;
  bool sample = false;
  std::uint64_t seed = 0;
  bool is_scheduled = false;
  std::string instruction_set;
};

/// The topics, by their places. Those of the cameras follow.
enum Topic : std::size_t {
  readings_topic,
  targets_topic,
  status_topic,
  policy_topic,
  first_camera
};
std::vector<mcap::Channel> channels_of(const Manifest& manifest);

}  // namespace motoric::flight
