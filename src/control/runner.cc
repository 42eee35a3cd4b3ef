#include "motoric/runner.h"

#include <algorithm>
#include <limits>

#include "control/compiled_policy.h"
#include "core/error.h"
#include "core/random.h"
#include "core/text.h"
#include "graph/cpu/executor.h"

namespace motoric {
namespace {

constexpr std::size_t max_threads = 1024;
/// What a buffer holds that the caller must fill, so that forgetting any of it fails the step.
constexpr float unfilled = std::numeric_limits<float>::quiet_NaN();

graph::Sizes checked_maxima(const CompiledPolicy& policy, const RunnerOptions& options) {
  graph::Sizes maxima;
  maxima.fill(1);
  for (const auto& [name, size] : options.max_sizes) {
    if (policy.find_axis(name) == policy.axes.size()) {
      fail("max_sizes: entry {} has no axis '{}'; {}", policy.entry, name,
           suggest(name, policy.axes));
    }
    if (size == 0) fail("max_sizes: {} is 0, but must be 1 or more", name);
    maxima[policy.find_axis(name)] = size;
  }
  return maxima;
}

std::size_t checked_threads(std::size_t threads) {
  if (threads < 1 || threads > max_threads) {
    fail("threads is {}, but must be from 1 to {}", threads, max_threads);
  }
  return threads;
}

std::size_t find_port(const std::vector<Port>& ports, std::string_view kind,
                      std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return static_cast<std::size_t>(found - ports.begin());
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  fail("the entry has no {} '{}'; {}", kind, name, suggest(name, names));
}

void widen(const std::uint8_t* bytes, std::span<float> values) {
  constexpr std::size_t block = 16;  // a fixed length, which the compiler does in vectors
  std::size_t done = 0;
  for (std::array<std::uint8_t, block> copy; done + block <= values.size(); done += block) {
    std::copy_n(bytes + done, block, copy.begin());
    std::ranges::copy(copy, values.begin() + done);
  }
  std::copy(bytes + done, bytes + values.size(), values.begin() + done);
}

}  // namespace

struct Runner::Impl {
  struct Input {
    float* data;
    graph::Dim size;
    graph::Dim row_size;
    bool is_awaited;  ///< the caller must give it, and has not yet taken its buffer
    bool is_drawn;
    const models::Rule* rule = nullptr;
    std::vector<std::uint8_t> bytes;  ///< of a uint8 input; each step widens them into `data`
  };
  struct Output {
    const float* data;
    graph::Dim size;
    std::vector<float> published;  ///< from the last step that went well
  };
  /// An input X, which after each step takes the output next_X. Its first axis is the batch, if
  /// there is one.
  struct State {
    std::span<float> all_rows;
    std::size_t row_size;
    std::size_t output;
  };

  Impl(Policy its_policy, const RunnerOptions& options)
      : policy(std::move(its_policy)),
        compiled(CompiledPolicy::of(policy)),
        maxima(checked_maxima(compiled, options)),
        sizes(maxima),
        executor(compiled.executable, maxima, checked_threads(options.threads)),
        random(options.seed) {
    for (const Port& port : compiled.outputs) {
      const graph::Dim size = product(compiled.dims(port));
      outputs.push_back({executor.result(outputs.size()), size, std::vector<float>(size(maxima))});
    }
    for (const Port& port : compiled.inputs) add_input(port, options.sample);
  }

  void add_input(const Port& port, bool samples) {
    using Role = Port::Role;
    const graph::Dims shape = compiled.dims(port);
    Input& input = inputs.emplace_back(
        Input{executor.argument(inputs.size()), product(shape), shape.empty() ? 1 : shape.back(),
              port.role == Role::data,
              port.role == Role::random || (port.role == Role::noise && samples)});
    std::ranges::fill(view(input), port.role == Role::data ? unfilled : port.default_value);
    if (port.type == Port::Type::uint8) input.bytes.resize(input.size(maxima));
    for (const models::Rule& rule : compiled.rules) {
      if (rule.input == port.name) input.rule = &rule;
    }
    if (port.role != Role::state) return;
    states.push_back({view(input), input.size(maxima) / maxima[0],
                      find_port(compiled.outputs, "output", "next_" + port.name)});
    state_size += states.back().all_rows.size();
  }

  std::span<float> view(const Input& input) const { return {input.data, input.size(sizes)}; }
  std::span<const float> view(const Output& output) const {
    return {output.data, output.size(sizes)};
  }

  Input& hand_out(std::string_view name, Port::Type type) {
    const std::size_t index = find_port(compiled.inputs, "input", name);
    if (compiled.inputs[index].type != type) {
      fail("the input '{}' is {}", name,
           type == Port::Type::uint8 ? "float32; use input()" : "uint8; use input_bytes()");
    }
    Input& input = inputs[index];
    if (input.is_drawn) std::ranges::fill(view(input), unfilled);
    input.is_awaited = input.is_drawn = false;
    return input;
  }

  Status prepare(const Input& input, Random& draws) const noexcept {
    if (input.is_awaited) return Status::missing_input;
    if (input.is_drawn) {
      draws.fill_normal(view(input));
    } else if (!input.bytes.empty()) {
      widen(input.bytes.data(), view(input));
    } else if (!is_finite(view(input))) {
      return Status::non_finite_input;
    }
    const bool is_valid =
        input.rule == nullptr || input.rule->holds_for(view(input), input.row_size(sizes));
    return is_valid ? Status::ok : input.rule->breach;
  }

  /// Changes nothing that a caller or a later step can see.
  Status evaluate(Random& draws) noexcept {
    for (const Input& input : inputs) {
      if (const Status status = prepare(input, draws); status != Status::ok) return status;
    }
    executor.run(sizes);
    for (const Output& output : outputs) {
      if (!is_finite(view(output))) return Status::non_finite_output;
    }
    return Status::ok;
  }

  Status step() noexcept {
    Random draws = random;  // kept only if the step succeeds
    if (const Status status = evaluate(draws); status != Status::ok) return status;
    for (Output& output : outputs) std::ranges::copy(view(output), output.published.begin());
    for (const State& state : states) {
      std::ranges::copy(view(outputs[state.output]), state.all_rows.begin());
    }
    random = draws;
    return Status::ok;
  }

  Policy policy;
  const CompiledPolicy& compiled;
  graph::Sizes maxima;
  graph::Sizes sizes;
  graph::cpu::Executor executor;
  Random random;

  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<State> states;
  std::size_t state_size = 0;
};

const char* describe(Status status) noexcept {
  switch (status) {
    case Status::ok: return "ok";
    case Status::wrong_size: return "a buffer, size, row, snapshot or prompt does not fit";
    case Status::unknown_name: return "there is no such axis, or no sensor for that prompt";
    case Status::missing_input: return "the entry needs an input that it was never given";
    case Status::non_finite_input: return "an input holds NaN or infinity, or was not filled";
    case Status::invalid_mask: return "a mask holds more than 0 and 1, or has its padding first";
    case Status::non_finite_output: return "the network overflowed on these inputs";
    case Status::queue_full: return "the adapter is behind, and dropped the sample";
    case Status::learning_failed: return "the adapter has stopped learning; its wait() says why";
    case Status::invalid_token:
      return "a token is not within the vocabulary, or an index is not a whole number";
  }
  return "an unknown status";
}

Runner::Runner(const Policy& policy, const RunnerOptions& options)
    : impl_(std::make_unique<Impl>(policy, options)) {}
Runner::Runner(Runner&&) noexcept = default;
Runner& Runner::operator=(Runner&&) noexcept = default;
Runner::~Runner() = default;

Status Runner::step() noexcept { return impl_->step(); }

void Runner::warm() noexcept {
  Random draws = impl_->random;
  static_cast<void>(impl_->evaluate(draws));
}

Status Runner::step(std::span<const float> observation, std::span<float> action) noexcept {
  const std::span<float> first_input = impl_->view(impl_->inputs[0]);
  const std::span<const float> first_output = impl_->view(impl_->outputs[0]);
  if (observation.size() != first_input.size() || action.size() != first_output.size() ||
      !impl_->inputs[0].bytes.empty()) {
    return Status::wrong_size;
  }
  std::ranges::copy(observation, first_input.begin());
  impl_->inputs[0].is_awaited = false;
  const Status status = impl_->step();
  if (status == Status::ok) std::ranges::copy(first_output, action.begin());
  return status;
}

std::span<float> Runner::input(std::string_view name) {
  return impl_->view(impl_->hand_out(name, Port::Type::float32));
}

std::span<std::uint8_t> Runner::input_bytes(std::string_view name) {
  Impl::Input& input = impl_->hand_out(name, Port::Type::uint8);
  return {input.bytes.data(), input.size(impl_->sizes)};
}

std::span<const float> Runner::output(std::string_view name) const {
  const Impl::Output& output = impl_->outputs[find_port(impl_->compiled.outputs, "output", name)];
  return {output.published.data(), output.size(impl_->sizes)};
}

Status Runner::resize(std::string_view axis, std::size_t size) noexcept {
  const std::size_t index = impl_->compiled.find_axis(axis);
  if (index == impl_->compiled.axes.size()) return Status::unknown_name;
  if (size < 1 || size > impl_->maxima[index]) return Status::wrong_size;
  impl_->sizes[index] = size;
  return Status::ok;
}

void Runner::reset() noexcept {
  for (const Impl::State& state : impl_->states) std::ranges::fill(state.all_rows, 0.0F);
}

Status Runner::reset(std::size_t row) noexcept {
  if (row >= impl_->maxima[0]) return Status::wrong_size;  // the batch is every entry's first axis
  for (const Impl::State& state : impl_->states) {
    std::ranges::fill(state.all_rows.subspan(row * state.row_size, state.row_size), 0.0F);
  }
  return Status::ok;
}

Snapshot Runner::snapshot() const {
  Snapshot result;
  result.state_.resize(impl_->state_size);
  static_cast<void>(snapshot(result));
  return result;
}

Status Runner::snapshot(Snapshot& into) const noexcept {
  if (into.state_.size() != impl_->state_size) return Status::wrong_size;
  auto next = into.state_.begin();
  for (const Impl::State& state : impl_->states) next = std::ranges::copy(state.all_rows, next).out;
  into.seed_ = impl_->random.seed();
  into.draws_ = impl_->random.draws();
  return Status::ok;
}

Status Runner::restore(const Snapshot& snapshot) noexcept {
  if (snapshot.state_.size() != impl_->state_size) return Status::wrong_size;
  const float* next = snapshot.state_.data();
  for (const Impl::State& state : impl_->states) {
    std::copy_n(next, state.all_rows.size(), state.all_rows.begin());
    next += state.all_rows.size();
  }
  impl_->random = Random(snapshot.seed_, snapshot.draws_);
  return Status::ok;
}

}  // namespace motoric
