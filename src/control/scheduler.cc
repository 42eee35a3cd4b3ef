#include "motoric/scheduler.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "control/source_thread.h"
#include "control/timeline.h"
#include "core/array.h"
#include "core/error.h"
#include "core/text.h"

namespace motoric {
namespace {

constexpr std::size_t max_prompt_bytes = 16 << 10;
constexpr std::size_t max_chunk_rows = 4096;

ChunkShape checked_shape(const ChunkSource* source, const SchedulerOptions& options) {
  if (source == nullptr) fail("a scheduler needs a source of chunks, and was given none");
  const ChunkShape& shape = source->shape();
  if (shape.action_size == 0 || shape.horizon == 0 ||
      std::max(shape.horizon, shape.max_delay) > max_chunk_rows) {
    fail(
        "a source has chunks of {} rows of {} and a max_delay of {}, but rows must be from 1 to {}",
        shape.horizon, shape.action_size, shape.max_delay, max_chunk_rows);
  }
  if (options.execute > shape.horizon) {
    fail("setting execute: a chunk has {} actions, so {} cannot be executed", shape.horizon,
         options.execute);
  }
  if (!options.rest.empty() &&
      (options.rest.size() != shape.action_size || !is_finite(options.rest)))
    fail("the action `rest` must be {} finite numbers, or empty", shape.action_size);
  return shape;
}

/// An input as the robot fills it, and as the latest request has it.
struct StagedInput {
  explicit StagedInput(const Port& port) {
    Shape shape;
    for (const Axis& axis : port.shape) {
      if (axis.size == 0) fail("a source's input '{}' must have a fixed size", port.name);
      shape.push_back(axis.size);
    }
    const DType type = port.type == Port::Type::uint8 ? DType::uint8 : DType::float32;
    latest = Array(type, shape);
    sent = Array(type, shape);
    std::ranges::fill(latest.bytes(), std::byte{});
    if (type == DType::float32)
      std::ranges::fill(latest.floats(), std::numeric_limits<float>::quiet_NaN());
  }

  Array latest;
  Array sent;
  bool is_given = false;
};

/// The longest of the latest delays. One that is too short leaves the robot with nothing to do.
class DelayEstimate {
 public:
  explicit DelayEstimate(std::size_t guess) : latest_{guess} {}

  void add(std::size_t steps) { latest_[count_++ % latest_.size()] = steps; }
  std::size_t steps() const { return std::ranges::max(latest_); }

 private:
  std::array<std::size_t, 8> latest_;
  std::size_t count_ = 0;
};

}  // namespace

struct Scheduler::Impl {
  Impl(std::unique_ptr<ChunkSource> source, const SchedulerOptions& options)
      : shape(checked_shape(source.get(), options)),
        least_age(options.simulated ? options.delay : 0),
        inputs(shape.inputs.begin(), shape.inputs.end()),
        timeline(shape, options),
        delay(options.delay),
        is_simulated(options.simulated),
        inference(std::move(source), !options.simulated) {
    prompt.reserve(max_prompt_bytes);
    sent_prompt.reserve(max_prompt_bytes);
    for (const StagedInput& input : inputs)
      inference.request().inputs.push_back(input.sent.bytes());
  }

  Array& input(std::string_view name, Port::Type type) {
    const auto port = std::ranges::find(shape.inputs, name, &Port::name);
    if (port == shape.inputs.end()) {
      std::vector<std::string> names(shape.inputs.size());
      std::ranges::transform(shape.inputs, names.begin(), &Port::name);
      fail("the source has no input '{}'; {}", name, suggest(name, names));
    }
    if (port->type != type) {
      fail("the input '{}' is of another type; take it with {}", name,
           type == Port::Type::uint8 ? "input" : "input_bytes");
    }
    StagedInput& found = inputs[static_cast<std::size_t>(port - shape.inputs.begin())];
    found.is_given = true;
    return found.latest;
  }

  void ask() {
    const Port* missing = nullptr;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      std::ranges::copy(inputs[i].latest.bytes(), inputs[i].sent.bytes().begin());
      if (!inputs[i].is_given) missing = &shape.inputs[i];
    }
    ChunkRequest& request = inference.request();
    request.prompt = sent_prompt.assign(prompt);
    request.episode = episode;
    timeline.ask(delay.steps(), request);
    age = 0;
    inference.start(missing);
  }

  void collect() {
    if (!age || *age < least_age || !inference.is_done()) return;
    const std::size_t took = *std::exchange(age, std::nullopt);
    if (inference.request().episode != episode) return;
    const std::optional<ChunkReply>& reply = inference.reply();
    if (!reply) {
      ++statistics.failures;
      return timeline.give_up();
    }
    ++statistics.chunks;
    if (!timeline.splice(*reply)) ++statistics.expired;
    if (!reply->has_looked) return;
    // Only the source knows whether it will look, so every promise must leave time for that.
    ++statistics.looks;
    delay.add(took);
  }

  ChunkShape shape;
  std::size_t least_age;
  std::vector<StagedInput> inputs;
  std::string prompt;
  std::string sent_prompt;
  Timeline timeline;
  DelayEstimate delay;
  bool is_simulated;
  Statistics statistics;
  std::uint64_t episode = 0;
  std::optional<std::size_t> age;  ///< in steps, of the request that is out
  std::optional<bool> will_ask;    ///< in this step, once that is settled
  Inference inference;             ///< last, since its thread reads the others
};

Scheduler::Scheduler(std::unique_ptr<ChunkSource> source, const SchedulerOptions& options)
    : impl_(std::make_unique<Impl>(std::move(source), options)) {}
Scheduler::Scheduler(Scheduler&&) noexcept = default;
Scheduler& Scheduler::operator=(Scheduler&&) noexcept = default;
Scheduler::~Scheduler() = default;

const ChunkShape& Scheduler::shape() const noexcept { return impl_->shape; }

std::span<float> Scheduler::input(std::string_view name) {
  return impl_->input(name, Port::Type::float32).floats();
}

std::span<std::uint8_t> Scheduler::input_bytes(std::string_view name) {
  const std::span<std::byte> bytes = impl_->input(name, Port::Type::uint8).bytes();
  return {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()};
}

Status Scheduler::set_prompt(std::string_view prompt) noexcept {
  if (prompt.size() > max_prompt_bytes) return Status::wrong_size;
  if (prompt != impl_->prompt) impl_->timeline.hurry();
  impl_->prompt.assign(prompt);
  return Status::ok;
}

bool Scheduler::wants_observation() noexcept {
  Impl& self = *impl_;
  if (!self.will_ask) {
    self.collect();
    self.will_ask = !self.age && self.timeline.is_due(self.delay.steps());
  }
  return *self.will_ask;
}

Tick Scheduler::tick() noexcept {
  Impl& self = *impl_;
  if (wants_observation()) {
    self.ask();
    if (self.is_simulated) self.collect();
  }
  self.will_ask.reset();
  if (self.age) ++*self.age;
  const Tick next = self.timeline.advance();
  ++self.statistics.ticks;
  if (next.kind != Tick::Kind::acting) ++self.statistics.holds;
  return next;
}

void Scheduler::reset() noexcept {
  Impl& self = *impl_;
  ++self.episode;
  self.timeline.reset();
  self.will_ask.reset();
  if (self.is_simulated) self.age.reset();
}

Scheduler::Statistics Scheduler::statistics() const noexcept {
  Statistics statistics = impl_->statistics;
  statistics.delay = impl_->delay.steps();
  return statistics;
}

std::string Scheduler::last_error() const { return impl_->inference.last_error(); }

}  // namespace motoric
