#include "flight/log_reader.h"

#include <algorithm>
#include <utility>

#include "checkpoint/bytes/faults.h"
#include "core/error.h"
#include "core/text.h"
#include "flight/cdr.h"

namespace motoric::flight {
namespace {

void read_image(CdrReader message, const robot::Camera& camera, std::vector<float>& pixels) {
  message.take<std::uint64_t>();  // the stamp
  message.take_bytes();           // the frame
  message.take<std::uint32_t>();  // the rows
  message.take<std::uint32_t>();  // the columns
  message.take_bytes();           // the encoding
  message.take<std::uint8_t>();   // the byte order
  message.take<std::uint32_t>();  // the length of a row
  const std::string_view bytes = message.take_bytes();
  const bool is_depth = camera.kind == robot::Camera::Kind::depth;
  if (bytes.size() != camera.size() * (is_depth ? sizeof(float) : 1))
    malformed("an image has another size than its camera");
  pixels.resize(camera.size());
  if (is_depth) {
    std::memcpy(pixels.data(), bytes.data(), bytes.size());
  } else {
    std::ranges::transform(bytes, pixels.begin(), [](unsigned char value) { return value; });
  }
}

}  // namespace

bool is_log_name(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".mcap";
}

LogReader::LogReader(std::filesystem::path path) : path_(std::move(path)) {
  const auto take = [&](std::string_view name, const mcap::Fields& fields) {
    if (name == Manifest::record_name) manifest_ = Manifest::parse(fields, path_.string());
    if (name != PolicyRecord::record_name) return;
    const PolicyRecord record = PolicyRecord::parse(fields);
    policies_[record.number] = record;
  };
  is_finished_ = mcap::read(path_, {.metadata = take});
  if (!manifest_) {
    fail(
        "{}: has no description from motoric; give a log that a controller or `motoric sim "
        "--log` wrote",
        path_.string());
  }
  if (!is_finished_)
    print_note(fmt::format("{}: was cut off, and is read as far as it goes", path_.string()));
}

const PolicyRecord& LogReader::policy(std::uint64_t number) const {
  if (!policies_.contains(number))
    fail("{}: is damaged: it does not describe its policy {}", path_.string(), number);
  return policies_.at(number);
}

void LogReader::each_step(const std::function<void(const LoggedStep&)>& visit) const {
  const std::vector<mcap::Channel> channels = channels_of(*manifest_);
  std::vector<double> readings(manifest_->readings_size());
  std::vector<float> observation(manifest_->width);
  std::vector<float> action(manifest_->action_size);
  LoggedStep step;
  step.observation = observation;
  step.action = action;
  step.images.resize(manifest_->cameras.size());
  std::uint64_t expected = 0;
  std::optional<std::uint64_t> first_time;

  const auto forget = [&] {
    step.readings = {};
    for (std::vector<float>& image : step.images) image.clear();
  };
  const auto take_step = [&](CdrReader fields) {
    step.step = fields.take<std::uint64_t>();
    if (step.step < expected) malformed("its steps are out of order");
    step.lost = step.step - std::exchange(expected, step.step + 1);
    step.policy = fields.take<std::uint64_t>();
    step.is_first = fields.take<std::uint8_t>() != 0;
    step.prompt = fields.take_bytes();
    if (!step.prompt.empty()) step.prompt.remove_suffix(1);
    fields.fill(std::span(observation));
    fields.fill(std::span(action));
    visit(step);
    forget();
  };
  const auto take = [&](std::string_view name, const mcap::Message& message) {
    if (!first_time) first_time = message.time;
    step.seconds = static_cast<double>(message.time - *first_time) * 1e-9;
    const auto topic = static_cast<std::size_t>(
        std::ranges::find(channels, name, &mcap::Channel::topic) - channels.begin());
    if (topic == readings_topic) {
      forget();
      CdrReader fields(message.data);
      fields.take<double>();  // now
      fields.take<double>();  // measured
      fields.fill(std::span(readings));
      step.readings = readings;
    } else if (topic == policy_topic) {
      take_step(CdrReader(message.data));
    } else if (topic >= first_camera && topic < channels.size()) {
      const std::size_t camera = topic - first_camera;
      read_image(CdrReader(message.data), manifest_->cameras[camera], step.images[camera]);
    }
  };
  mcap::read(path_, {.message = take});
}

}  // namespace motoric::flight
