#include "flight/manifest.h"

#include <nlohmann/json.hpp>

#include <set>

#include "checkpoint/bytes/faults.h"
#include "core/error.h"
#include "core/json.h"
#include "core/text.h"

namespace motoric::flight {
namespace {

constexpr int log_version = 1;
/// Of a message's numbers. It is above all that a robot file may ask for.
constexpr std::size_t max_numbers = 1 << 24;

constexpr std::array part_kinds{"proprioception", "height_map", "command"};

constexpr std::string_view status_definition = R"(string mode
string fault
string culprit
bool is_holding
bool is_position_limited
bool is_rate_limited
uint64 missed_steps
uint64 policy
uint64 dropped
string[] unfamiliar
)";

constexpr std::string_view image_definition = R"(std_msgs/Header header
uint32 height
uint32 width
string encoding
uint8 is_bigendian
uint32 step
uint8[] data
================================================================================
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
================================================================================
MSG: builtin_interfaces/Time
int32 sec
uint32 nanosec
)";

/// Makes names that differ, and that ROS takes: lower-case words with single underscores between.
class RosNames {
 public:
  std::string operator()(std::string_view wanted) {
    std::string stem;
    for (const char c : lower_case(wanted)) {
      const bool is_plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
      if (is_plain || (!stem.empty() && stem.back() != '_')) stem += is_plain ? c : '_';
    }
    if (stem.ends_with('_')) stem.pop_back();
    std::string name = stem;
    for (int count = 2; !taken_.insert(name).second; ++count)
      name = fmt::format("{}_{}", stem, count);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Gives what `read` makes of a record's JSON.
auto read_json_field(const mcap::Fields& fields, const auto& read) {
  try {
    return read(parse_json(fields.at("json"), "its description"));
  } catch (const std::exception&) {
    malformed("its description is not whole");
  }
}

std::size_t bounded_count(const Shape& shape) {
  double count = 1;
  for (const std::size_t size : shape) count *= static_cast<double>(size);
  if (shape.empty() || count < 1 || count > max_numbers) malformed("a size is out of range");
  return element_count(shape);
}

Manifest read_manifest(const Json& json) {
  Manifest manifest{.period = json.at("period"),
                    .joints = json.at("joints"),
                    .width = bounded_count({json.at("width").get<std::size_t>()}),
                    .action_size = bounded_count({json.at("action_size").get<std::size_t>()})};
  for (const Json& item : json.at("readings"))
    manifest.readings.push_back(
        {item.at("name"), bounded_count({item.at("size").get<std::size_t>()})});
  for (const Json& item : json.at("parts")) {
    const auto kind = std::ranges::find(part_kinds, item.at("kind").get<std::string>());
    if (kind == part_kinds.end()) malformed("a part is of no known kind");
    manifest.parts.push_back({item.at("name"),
                              static_cast<robot::ObservationPart::Kind>(kind - part_kinds.begin()),
                              item.at("shape").get<Shape>()});
    bounded_count(manifest.parts.back().shape);
  }
  std::size_t pixels = 1;
  for (const Json& item : json.at("cameras")) {
    using enum robot::Camera::Kind;
    manifest.cameras.push_back({item.at("name"), item.at("kind") == "depth" ? depth : colour,
                                item.at("rows"), item.at("columns")});
    pixels += bounded_count({manifest.cameras.back().rows, manifest.cameras.back().columns});
  }
  bounded_count({pixels});
  bounded_count({manifest.readings_size()});
  if (manifest.policy_size() > manifest.width) malformed("the parts exceed the observation");
  return manifest;
}

}  // namespace

std::size_t Manifest::policy_size() const {
  std::size_t size = 0;
  for (const robot::ObservationPart& part : parts) size += element_count(part.shape);
  return size;
}

std::size_t Manifest::readings_size() const {
  std::size_t size = 0;
  for (const Column& column : readings) size += column.size;
  return size;
}

Manifest Manifest::parse(const mcap::Fields& fields, const std::string& file) {
  if (!fields.contains("version")) malformed("its description has no version");
  if (fields.at("version") != std::to_string(log_version)) {
    refuse_version(file, fields.at("version"), log_version);
  }
  Manifest manifest = read_json_field(fields, read_manifest);
  if (fields.contains("robot_file")) manifest.robot_file = fields.at("robot_file");
  return manifest;
}

mcap::Fields Manifest::format() const {
  Json json{{"period", period},
            {"joints", joints},
            {"width", width},
            {"action_size", action_size},
            {"cameras", Json::array()}};
  for (const Column& column : readings)
    json["readings"].push_back({{"name", column.name}, {"size", column.size}});
  for (const robot::ObservationPart& part : parts) {
    json["parts"].push_back({{"name", part.name},
                             {"kind", part_kinds[static_cast<std::size_t>(part.kind)]},
                             {"shape", part.shape}});
  }
  for (const robot::Camera& camera : cameras) {
    json["cameras"].push_back({{"name", camera.name},
                               {"kind", camera.channels() == 1 ? "depth" : "colour"},
                               {"rows", camera.rows},
                               {"columns", camera.columns}});
  }
  return {
      {"version", std::to_string(log_version)}, {"robot_file", robot_file}, {"json", dump(json)}};
}

PolicyRecord PolicyRecord::parse(const mcap::Fields& fields) {
  return read_json_field(fields, [](const Json& json) {
    return PolicyRecord{json.at("number"),    json.at("location"),       json.at("entry"),
                        json.at("settings"),  json.at("sample"),         json.at("seed"),
                        json.at("scheduled"), json.at("instruction_set")};
  });
}

mcap::Fields PolicyRecord::format() const {
  return {{"json", dump({{"number", number},
                         {"location", location},
                         {"entry", entry},
                         {"settings", settings},
                         {"sample", sample},
                         {"seed", seed},
                         {"scheduled", is_scheduled},
                         {"instruction_set", instruction_set}})}};
}

std::vector<mcap::Channel> channels_of(const Manifest& manifest) {
  RosNames name;
  std::string readings = "float64 now\nfloat64 measured\n";
  for (const Manifest::Column& column : manifest.readings)
    readings += fmt::format("float64[{}] {}\n", column.size, name(column.name));
  std::vector<mcap::Channel> channels{
      {"/readings", "motoric/msg/Readings", readings},
      {"/targets", "motoric/msg/Targets",
       fmt::format("float64[{0}] position\nfloat64[{0}] kp\nfloat64[{0}] kd\nfloat64[{0}] effort\n",
                   manifest.joints.size())},
      {"/status", "motoric/msg/Status", std::string(status_definition)},
      {"/policy", "motoric/msg/PolicyStep",
       fmt::format("uint64 step\nuint64 policy\nbool is_first\nstring prompt\n"
                   "float32[{}] observation\nfloat32[{}] action\n",
                   manifest.width, manifest.action_size)}};
  for (const robot::Camera& camera : manifest.cameras) {
    channels.push_back({"/" + name("camera_" + camera.name), "sensor_msgs/msg/Image",
                        std::string(image_definition)});
  }
  return channels;
}

}  // namespace motoric::flight
