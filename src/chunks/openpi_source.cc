// Chunks from π0.5 or π0 in this process.

#include <algorithm>

#include "chunks/sources.h"
#include "control/source_thread.h"
#include "openpi/next_chunk.h"

namespace motoric::chunks {
namespace {

PolicyOptions with_guidance(const ChunkSourceOptions& options) {
  PolicyOptions policy = options.policy;
  if (options.schedule == Scheduling::rtc) policy.settings.emplace("rtc", "true");
  return policy;
}

class OpenpiSource final : public ChunkSource {
 public:
  OpenpiSource(const Location& location, const ChunkSourceOptions& options)
      : shape_{.inputs = observation_ports(options), .schedule = options.schedule},
        pipeline_(location.local(), with_guidance(options), options.threads),
        random_(options.seed),
        notes_(or_printed(options.policy.on_note)) {
    try {
      check_schedule(pipeline_, options.schedule);
    } catch (const Error& error) {
      fail("{}: {}", location.name, error.what());
    }
    shape_.horizon = pipeline_.horizon();
    shape_.action_size = pipeline_.surroundings().action_size;
    shape_.max_delay = max_delay_of(pipeline_);
  }

  const ChunkShape& shape() const override { return shape_; }

  ChunkReply infer(const ChunkRequest& request) override {
    const bool had_room = look_.prompt_fits;
    ChunkReply reply =
        next_chunk(pipeline_, shape_.schedule, observe(request), request, look_, random_);
    if (had_room && !look_.prompt_fits) notes_("the prompt is too long for the policy, and is cut");
    return reply;
  }

 private:
  openpi::Observation observe(const ChunkRequest& request) const {
    const std::span<const float> state = floats_of(request.inputs.at(0));
    openpi::Observation seen{.state = {state.begin(), state.end()}};
    if (!request.prompt.empty()) seen.prompt = request.prompt;
    for (std::size_t view = 0; view + 1 < shape_.inputs.size(); ++view) {
      const Port& port = shape_.inputs[view + 1];
      Array& image = seen.images.at(view) = Array(DType::uint8, models::shape_of(port));
      if (request.inputs.at(view + 1).size() != image.size())
        fail("the input '{}' has the wrong size", port.name);
      std::ranges::copy(request.inputs[view + 1], image.bytes().begin());
      seen.image_mask.at(view) = true;
    }
    return seen;
  }

  ChunkShape shape_;
  openpi::Pipeline pipeline_;
  openpi::Look look_;
  Random random_;
  Notes notes_;
};

}  // namespace

std::vector<Port> observation_ports(const ChunkSourceOptions& options) {
  const auto is_empty = [](const ChunkSourceOptions::Camera& camera) {
    return camera.rows == 0 || camera.columns == 0;
  };
  if (options.state_size == 0 || options.cameras.empty() ||
      options.cameras.size() > openpi::camera_names.size() ||
      std::ranges::any_of(options.cameras, is_empty)) {
    fail(
        "π0.5 takes a state and 1 to {} colour cameras, but the robot has {} values of state and "
        "{} "
        "cameras; give `state_size` and `cameras`, or in a robot file colour_camera terms",
        openpi::camera_names.size(), options.state_size, options.cameras.size());
  }
  std::vector<Port> ports{{"state", {{options.state_size}}}};
  for (const auto [rows, columns] : options.cameras) {
    ports.push_back({.name = openpi::camera_names[ports.size() - 1],
                     .shape = {{rows}, {columns}, {3}},
                     .type = Port::Type::uint8});
  }
  return ports;
}

Source make_openpi_source(const Location& location, const ChunkSourceOptions& options) {
  return std::make_unique<OpenpiSource>(location, options);
}

}  // namespace motoric::chunks
