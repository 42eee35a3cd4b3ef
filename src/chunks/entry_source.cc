// Chunks from any entry whose output `actions` has rows, such as the flow student's.

#include <algorithm>

#include "chunks/sources.h"
#include "control/timeline.h"
#include "models/guide_input.h"

namespace motoric::chunks {
namespace {

class EntrySource final : public ChunkSource {
 public:
  EntrySource(const Policy& policy, const ChunkSourceOptions& options)
      : shape_(shape_of_entry(policy.entry(), models::without_batch(policy.inputs()),
                              models::without_batch(policy.outputs()), options.schedule)),
        runner_(policy,
                {.threads = options.threads, .sample = options.sample, .seed = options.seed}) {}

  const ChunkShape& shape() const override { return shape_; }

  ChunkReply infer(const ChunkRequest& request) override {
    for (std::size_t i = 0; i < shape_.inputs.size(); ++i) {
      const Port& port = shape_.inputs[i];
      const std::span<std::byte> place = port.type == Port::Type::uint8
                                             ? as_writable_bytes(runner_.input_bytes(port.name))
                                             : as_writable_bytes(runner_.input(port.name));
      if (request.inputs.at(i).size() != place.size())
        fail("the input '{}' has the wrong size", port.name);
      std::ranges::copy(request.inputs[i], place.begin());
    }
    if (shape_.schedule == Scheduling::rtc) {
      give("target", request.target);
      give("target_weights", request.target_weights);
    }
    if (const Status status = runner_.step(); status != Status::ok) fail("{}", describe(status));
    const std::span<const float> actions = runner_.output("actions");
    return {{actions.begin(), actions.end()}};
  }

 private:
  void give(std::string_view name, std::span<const float> values) {
    const std::span<float> place = runner_.input(name);
    std::ranges::copy(padded(values, place.size()), place.begin());
  }

  ChunkShape shape_;
  Runner runner_;
};

}  // namespace

ChunkShape shape_of_entry(const std::string& entry, const std::vector<Port>& inputs,
                          const std::vector<Port>& outputs, Scheduling schedule) {
  const auto is_fixed = [](const Port& port) {
    return std::ranges::count(port.shape, std::size_t{0}, &Axis::size) == 0;
  };
  const auto chunk = std::ranges::find(outputs, "actions", &Port::name);
  if (chunk == outputs.end() || chunk->shape.size() != 2 || !is_fixed(*chunk)) {
    fail(
        "the entry '{}' gives no chunk of actions, so it cannot be scheduled; π0.5 and a flow "
        "student's 'act' can",
        entry);
  }
  if (needs_module(schedule)) {
    fail(
        "the schedule '{}' needs a correction module, which only π0.5 and π0 can have; choose "
        "synchronous, naive or rtc",
        name_of(schedule));
  }
  if (schedule == Scheduling::rtc && std::ranges::count(inputs, "target", &Port::name) == 0)
    fail("the schedule 'rtc' needs the entry '{}{}', and this is '{}'", entry,
         models::guided_ending, entry);

  ChunkShape shape{{}, chunk->shape[0].size, chunk->shape[1].size, schedule};
  for (const Port& port : inputs) {
    if (port.role == Port::Role::state || !is_fixed(port)) {
      fail(
          "the entry '{}' has the input '{}', which is a state or of no fixed size, so it cannot "
          "be scheduled",
          entry, port.name);
    }
    if (port.role == Port::Role::data) shape.inputs.push_back(port);
  }
  return shape;
}

Source make_entry_source(const Policy& policy, const ChunkSourceOptions& options) {
  return std::make_unique<EntrySource>(policy, options);
}

}  // namespace motoric::chunks
