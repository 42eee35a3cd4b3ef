// Chunks from a server: ours, with an entry or with π0.5, or else openpi's or Jetson-PI's.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "chunks/sources.h"
#include "control/source_thread.h"
#include "control/timeline.h"
#include "openpi/surroundings.h"
#include "wire/fields.h"
#include "wire/message.h"
#include "wire/net/client.h"

namespace motoric::chunks {
namespace {

using openpi::Robot;
using wire::Fields;
using wire::Message;

constexpr std::size_t max_size = 1 << 16;

/// An axis that has a name, and no size, gets the size 0.
std::vector<Port> read_ports(const Fields& described) {
  std::vector<Port> ports;
  for (const std::string_view name : described.keys()) {
    const Fields fields = described.map(name);
    const std::string role = fields.has("role") ? fields.text("role") : "data";
    Port port{.name = wire::excerpt(name),
              .role = role == "data"    ? Port::Role::data
                      : role == "state" ? Port::Role::state
                                        : Port::Role::optional,
              .type = fields.text("dtype") == "uint8" ? Port::Type::uint8 : Port::Type::float32};
    try {
      for (const double size : fields.numbers("shape", {0}))
        port.shape.push_back({size >= 1 && size <= max_size ? static_cast<std::size_t>(size) : 0});
    } catch (const Error&) {
      port.shape = {{0}};
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

void add_input(Message& message, std::string_view key, const Port& port,
               std::span<const std::byte> values) {
  if (port.type == Port::Type::uint8) {
    message.array(key, models::shape_of(port), values);
  } else {
    message.array(key, models::shape_of(port), floats_of(values));
  }
}

class RemoteSource : public ChunkSource {
 public:
  RemoteSource(std::string url, wire::Client client)
      : url_(std::move(url)), client_(std::move(client)) {}

  const ChunkShape& shape() const final { return shape_; }

  ChunkReply infer(const ChunkRequest& request) final try {
    return exchange(request);
  } catch (const Error& error) {
    fail("{}: {}", url_, error.what());
  }

 protected:
  virtual Message pack(const ChunkRequest& request) const = 0;
  /// Reads what a reply has besides its actions.
  virtual void unpack(const Fields& /*reply*/, const ChunkRequest& /*request*/,
                      ChunkReply& /*chunk*/) {}

  /// The first reply settles the sizes of a chunk, if the server has not told them.
  ChunkReply exchange(const ChunkRequest& request) {
    const std::string bytes = client_.exchange(pack(request).bytes(), request.stop);
    const MsgpackValue document = wire::parse_message(bytes, "reply");
    const Fields reply(document);
    const std::vector<double> actions = reply.numbers("actions", {0, shape_.action_size});
    if (shape_.action_size == 0) {
      const Array first = reply.array("actions");
      shape_.horizon = first.shape()[0];
      shape_.action_size = first.shape()[1];
    }
    ChunkReply chunk{{actions.begin(), actions.end()}};
    unpack(reply, request, chunk);
    return chunk;
  }

  ChunkShape shape_;

 private:
  std::string url_;
  wire::Client client_;
};

class RemoteEntry final : public RemoteSource {
 public:
  RemoteEntry(std::string url, wire::Client client, const Fields& metadata, Scheduling schedule)
      : RemoteSource(std::move(url), std::move(client)) {
    shape_ =
        shape_of_entry(wire::excerpt(metadata.text("entry")), read_ports(metadata.map("inputs")),
                       read_ports(metadata.map("outputs")), schedule);
  }

 private:
  Message pack(const ChunkRequest& request) const override {
    Message message;
    for (std::size_t i = 0; i < shape_.inputs.size(); ++i)
      add_input(message, shape_.inputs[i].name, shape_.inputs[i], request.inputs.at(i));
    if (shape_.schedule != Scheduling::rtc) return message;
    const std::size_t rows = shape_.horizon;
    return message
        .array("target", {rows, shape_.action_size},
               padded(request.target, rows * shape_.action_size))
        .array("target_weights", {rows}, padded(request.target_weights, rows));
  }
};

class RemoteOpenpi final : public RemoteSource {
 public:
  RemoteOpenpi(std::string url, wire::Client client, const Fields& metadata,
               const ChunkSourceOptions& options)
      : RemoteSource(std::move(url), std::move(client)),
        is_ours_(metadata.has(wire::version_key)),
        notes_(or_printed(options.policy.on_note)) {
    shape_ = {.inputs = observation_ports(options), .schedule = options.schedule};
    choose_robot(metadata, options);
    if (is_ours_) {
      read_shape(metadata);
    } else {
      probe();
    }
  }

 private:
  void choose_robot(const Fields& metadata, const ChunkSourceOptions& options) {
    Settings settings(options.policy.settings);
    if (!is_ours_ && !settings.is_given("robot"))
      fail(
          "the server does not say which keys it takes; give --set robot=libero, droid or generic");
    const std::string name = settings.one_of(
        {"robot", std::nullopt, is_ours_ ? metadata.text("robot") : ""}, openpi::robot_names);
    settings.refuse_unknown();
    robot_ = static_cast<Robot>(std::ranges::find(openpi::robot_names, name) -
                                openpi::robot_names.begin());
    if (robot_ != Robot::generic &&
        (options.state_size != openpi::Arm::state_size || options.cameras.size() != 2)) {
      fail("a policy for {} takes 8 values of state and 2 cameras, but the robot has {} and {}",
           name, options.state_size, options.cameras.size());
    }
  }

  void read_shape(const Fields& metadata) {
    shape_.horizon = metadata.count("action_horizon", 1, max_size);
    shape_.action_size = metadata.count("action_size", 1, max_size);
    shape_.max_delay = metadata.count("max_delay", 0, max_size);
    if (needs_module(shape_.schedule) && !metadata.flag("has_correction")) {
      fail("the schedule '{}' needs a correction module, and the server's policy has none",
           name_of(shape_.schedule));
    }
    if (shape_.schedule == Scheduling::rtc && !metadata.flag("has_rtc"))
      fail("the schedule 'rtc' needs a server that was started with --set rtc=true");
  }

  /// Asks for a chunk that nobody executes. That also has JAX compile before the robot starts.
  void probe() {
    if (shape_.schedule == Scheduling::rtc || shape_.schedule == Scheduling::confident)
      fail("only `motoric serve` can follow the schedule '{}'", name_of(shape_.schedule));
    std::vector<std::vector<std::byte>> zeros;
    ChunkRequest request{.prompt = "wait"};
    for (const Port& port : shape_.inputs) {
      const std::size_t item = port.type == Port::Type::uint8 ? 1 : sizeof(float);
      request.inputs.emplace_back(zeros.emplace_back(element_count(models::shape_of(port)) * item));
    }
    exchange(request);
    shape_.max_delay = std::max<std::size_t>(shape_.horizon, 1) - 1;
    if (shape_.schedule != Scheduling::corrected) return;
    const std::vector<float> committed(shape_.action_size);
    request.committed = committed;
    exchange(request);
  }

  Message pack_observation(const ChunkRequest& request) const {
    Message message;
    const auto add = [&](Message& into, std::string_view key, std::size_t input) {
      add_input(into, key, shape_.inputs[input], request.inputs.at(input));
    };
    if (const openpi::Arm* const arm = openpi::find_arm(robot_)) {
      std::span<const float> state = floats_of(request.inputs.at(0));
      for (const auto& [key, size] : arm->state) {
        message.array(key, {size}, state.first(size));
        state = state.subspan(size);
      }
      add(message, arm->cameras[0], 1);
      add(message, arm->cameras[1], 2);
    } else {
      Message images;
      Message mask;
      for (std::size_t i = 1; i < shape_.inputs.size(); ++i) {
        add(images, shape_.inputs[i].name, i);
        mask.flag(shape_.inputs[i].name, true);
      }
      add(message, "state", 0);
      message.map("image", images).map("image_mask", mask);
    }
    return request.prompt.empty() ? message : message.text("prompt", request.prompt);
  }

  Message pack(const ChunkRequest& request) const override {
    Message options;
    const auto add_rows = [&](std::string_view key, std::span<const float> rows) {
      if (!rows.empty())
        options.array(key, {rows.size() / shape_.action_size, shape_.action_size}, rows);
    };
    if (is_ours_) {
      options.text("schedule", name_of(shape_.schedule))
          .count("episode", request.episode)
          .count("step", request.step)
          .array("target_weights", {request.target_weights.size()}, request.target_weights);
      add_rows("committed", request.committed);
      add_rows("executed", request.executed);
      add_rows("target", request.target);
      return pack_observation(request).map("motoric/schedule", options);
    }
    if (request.committed.empty()) return pack_observation(request);
    const std::size_t delay = request.committed.size() / shape_.action_size;
    options.flag("use_world_model", true)
        .text("ae_proprio_source", "prefix_t")
        .number("delta_t", static_cast<double>(delay))
        .json("prefix_mask", std::vector(delay, true));
    add_rows("action_prefix", request.committed);
    return pack_observation(request).map("openpi/async", options);
  }

  void unpack(const Fields& reply, const ChunkRequest& request, ChunkReply& chunk) override {
    const bool was_cut = std::exchange(is_cut_, reply.flag("prompt_truncated"));
    if (is_cut_ && !was_cut) notes_("the prompt is too long for the policy, and is cut");
    if (is_ours_) {
      chunk.first_step = reply.count("first_step", 0, max_size);
      chunk.has_looked = reply.flag("has_looked");
    } else if (!request.committed.empty() && !reply.flag("openpi/async_world_model")) {
      fail("the server did not correct a chunk; give it a module, or choose the schedule 'naive'");
    }
  }

  bool is_ours_;
  Notes notes_;
  Robot robot_ = Robot::generic;
  bool is_cut_ = false;
};

}  // namespace

Source make_remote_source(const std::string& url, const ChunkSourceOptions& options) {
  if (!options.policy.entry.empty() || !options.policy.expect.empty())
    fail("the entry and the digest are the server's to choose; give them to `motoric serve`");
  wire::Client client(url, options.api_key, options.timeout_seconds);
  const std::string bytes = client.metadata();
  const MsgpackValue document = wire::parse_message(bytes, "server's first message");
  const Fields metadata(document);
  const bool is_ours = metadata.has(wire::version_key);
  if (is_ours && metadata.number(wire::version_key) != wire::protocol_version)
    refuse_version("the server", fmt::format("{}", metadata.number(wire::version_key)),
                   wire::protocol_version);
  if (!is_ours || !metadata.has("inputs"))
    return std::make_unique<RemoteOpenpi>(url, std::move(client), metadata, options);
  for (const auto& [name, value] : options.policy.settings)
    fail("the setting '{}' is the server's to choose; give it to `motoric serve`", name);
  return std::make_unique<RemoteEntry>(url, std::move(client), metadata, options.schedule);
}

}  // namespace motoric::chunks
