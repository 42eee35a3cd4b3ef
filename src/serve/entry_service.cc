// Serves any entry: a request has its inputs by name, with no batch axis, and the reply its
// outputs.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>

#include "control/compiled_policy.h"
#include "core/text.h"
#include "motoric/runner.h"
#include "serve/service.h"
#include "serve/stopwatch.h"

namespace motoric::serve {
namespace {

using models::AxisSizes;
using models::is_batch;
using Role = Port::Role;

constexpr std::size_t max_axis_size = 4096;

std::size_t volume(const AxisSizes& sizes) {
  std::size_t product = 1;
  for (const auto& [axis, size] : sizes) product *= size;
  return product;
}

/// A request's own part of a port. Axes that it has not sized have size 1.
Shape own_shape(const Port& port, const AxisSizes& sizes) {
  return models::shape_of(models::without_batch(port), sizes);
}

/// Calls `copy(place in the batch, place in the request, count)` for each run of a request's part.
template <class Copy>
void for_each_run(const Port& port, const AxisSizes& sizes, std::size_t row, std::size_t rows,
                  const Copy& copy) {
  const Shape shape = own_shape(port, sizes);
  const auto before = std::ranges::find_if(port.shape, is_batch) - port.shape.begin();
  const std::size_t run = element_count({shape.begin() + before, shape.end()});
  for (std::size_t i = 0; i < element_count(shape) / run; ++i)
    copy((i * rows + row) * run, i * run, run);
}

/// A request that has passed every check that needs no step.
struct Call {
  Exchange* exchange;
  AxisSizes sizes;            ///< of the named axes but the batch
  std::vector<Array> inputs;  ///< one for each port, of its type
};

class EntryService final : public Service {
 public:
  EntryService(Policy policy, const ServiceOptions& options, std::string fingerprint)
      : policy_(std::move(policy)),
        compiled_(CompiledPolicy::of(policy_)),
        options_(options),
        fingerprint_(std::move(fingerprint)),
        runner_(policy_, {.threads = options.threads}) {
    const auto has_batch = [](const Port& port) {
      return std::ranges::any_of(port.shape, is_batch);
    };
    if (!std::ranges::all_of(policy_.inputs(), has_batch)) options_.max_batch = 1;
    for (const Port& port : policy_.inputs()) keys_.push_back(port.name);
  }

  Message describe() const override {
    Json outputs = models::describe_ports(models::without_batch(policy_.outputs()));
    for (Json& output : outputs) output.erase("role");
    return Message()
        .count(wire::version_key, wire::protocol_version)
        .text("family", policy_.family())
        .text("entry", policy_.entry())
        .text("fingerprint", fingerprint_)
        .json("inputs", models::describe_ports(models::without_batch(policy_.inputs())))
        .json("outputs", outputs);
  }

  std::size_t max_batch() const override { return options_.max_batch; }

  void answer(std::span<Exchange> exchanges) override {
    std::map<AxisSizes, std::vector<Call>> batches;
    for (Exchange& exchange : exchanges) {
      try {
        Call call = read_call(exchange);
        batches[call.sizes].push_back(std::move(call));
      } catch (const Error& error) {
        exchange.refusal = error.what();
      }
    }
    for (const auto& [sizes, calls] : batches) {
      const bool go_together = calls.size() > 1 && calls.size() * volume(sizes) <= max_axis_size;
      if (go_together && step(calls) == Status::ok) continue;
      for (const Call& call : calls) {
        if (const Status status = step({&call, 1}); status != Status::ok)
          call.exchange->refusal = motoric::describe(status);
      }
    }
  }

 private:
  Call read_call(Exchange& exchange) const {
    const Fields& request = exchange.request;
    const std::vector<Port>& ports = policy_.inputs();
    refuse_partial_state(request);
    Call call{&exchange, {}, std::vector<Array>(ports.size())};
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (ports[i].role == Role::data || request.has(ports[i].name))
        call.inputs[i] = read_input(request, ports[i], call.sizes);
    }
    Session& session = *exchange.session;
    // An entry with such an input resets by itself, at the steps that it names.
    if (std::ranges::count(ports, "reset", &Port::name) == 0 && request.flag("reset"))
      session.state.clear();
    session.state.resize(ports.size());
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (call.inputs[i].size() == 0)
        call.inputs[i] = fill_in(ports[i], call.sizes, session.state[i], session.random);
    }
    exchange.note_keys_other_than(keys_);
    return call;
  }

  Array read_input(const Fields& request, const Port& port, AxisSizes& sizes) const {
    Array array = request.array(port.name);
    const std::vector<Axis> axes = models::without_batch(port).shape;
    const auto fits = [&](std::size_t size, const Axis& axis) {
      if (axis.name.empty()) return size == axis.size;
      return size >= 1 && size <= max_axis_size &&
             size == sizes.try_emplace(axis.name, size).first->second;
    };
    if (!std::ranges::equal(array.shape(), axes, fits)) {
      request.refuse(port.name,
                     fmt::format("has shape {}, but must be {}, with no batch axis",
                                 format_shape(array.shape()), models::format_axes(axes)));
    }
    if (port.type == Port::Type::uint8) {
      if (number_kind(array.dtype()) == NumberKind::floating)
        request.refuse(port.name, "must be whole numbers from 0 to 255");
      return request.pixels(port.name);
    }
    array = to_float32(std::move(array));
    if (!is_finite(array.floats())) request.refuse(port.name, "holds NaN or infinity");
    for (const models::Rule& rule : compiled_.rules) {
      if (rule.input == port.name &&
          !rule.holds_for(array.floats(), axes.empty() ? 1 : array.shape().back()))
        request.refuse(port.name, "must be " + rule.text);
    }
    return array;
  }

  Array fill_in(const Port& port, const AxisSizes& sizes, const std::vector<float>& state,
                Random& random) const {
    Array array(DType::float32, own_shape(port, sizes));
    std::ranges::fill(array.floats(), port.default_value);
    std::ranges::copy(state, array.floats().begin());
    if (port.role == Role::random || (port.role == Role::noise && options_.sample))
      random.fill_normal(array.floats());
    return array;
  }

  /// Parts of a state have meaning only together.
  void refuse_partial_state(const Fields& request) const {
    const auto is_given = [&](const Port& port) {
      return port.role == Role::state && request.has(port.name);
    };
    if (std::ranges::none_of(policy_.inputs(), is_given)) return;
    for (const Port& port : policy_.inputs()) {
      if (port.role == Role::state && !is_given(port))
        request.refuse(port.name, "is missing; give all of the state, or none");
    }
  }

  /// The arena grows to the largest call so far, in doublings, but not to the product of one call's
  /// batch and another's long axis.
  Status resize(AxisSizes sizes, std::size_t rows) {
    sizes["batch"] = rows;
    AxisSizes needed;
    AxisSizes wanted;
    for (const std::string& axis : compiled_.axes) {
      needed[axis] = std::bit_ceil(sizes.try_emplace(axis, 1).first->second);
      wanted[axis] = std::max(maxima_[axis], needed[axis]);
    }
    if (wanted != maxima_ && volume(wanted) > max_axis_size) wanted = needed;
    if (wanted != maxima_) {
      runner_ = Runner(policy_, {wanted, options_.threads});
      maxima_ = wanted;
    }
    for (const std::string& axis : compiled_.axes) {
      if (const Status status = runner_.resize(axis, sizes[axis]); status != Status::ok)
        return status;
    }
    return Status::ok;
  }

  Status step(std::span<const Call> calls) {
    if (const Status status = resize(calls[0].sizes, calls.size()); status != Status::ok)
      return status;
    for (std::size_t i = 0; i < policy_.inputs().size(); ++i) give(i, calls);
    const Clock::time_point start = Clock::now();
    if (const Status status = runner_.step(); status != Status::ok) return status;
    const Message timing = Message().number("infer_ms", milliseconds_since(start));
    for (const Port& port : policy_.outputs()) deliver(port, calls);
    for (const Call& call : calls) call.exchange->reply.map("policy_timing", timing);
    return Status::ok;
  }

  void give(std::size_t input, std::span<const Call> calls) {
    const Port& port = policy_.inputs()[input];
    const std::span<std::byte> all = port.type == Port::Type::uint8
                                         ? as_writable_bytes(runner_.input_bytes(port.name))
                                         : as_writable_bytes(runner_.input(port.name));
    for (std::size_t row = 0; row < calls.size(); ++row) {
      const Array& own = calls[row].inputs[input];
      const std::size_t item = item_size(own.dtype());
      for_each_run(port, calls[0].sizes, row, calls.size(),
                   [&](std::size_t to, std::size_t from, std::size_t count) {
                     std::copy_n(&own.bytes()[from * item], count * item, &all[to * item]);
                   });
    }
  }

  void deliver(const Port& port, std::span<const Call> calls) const {
    const std::span<const float> all = runner_.output(port.name);
    const Shape shape = own_shape(port, calls[0].sizes);
    const std::vector<Port>& inputs = policy_.inputs();
    const auto fed = std::ranges::find_if(inputs, [&](const Port& input) {
      return input.role == Role::state && port.name == "next_" + input.name;
    });
    const std::size_t rows = all.size() / element_count(shape);  // 1, if it is the same for all
    std::vector<float> own(element_count(shape));
    for (std::size_t row = 0; row < calls.size(); ++row) {
      for_each_run(port, calls[0].sizes, row % rows, rows,
                   [&](std::size_t from, std::size_t to, std::size_t count) {
                     std::copy_n(&all[from], count, &own[to]);
                   });
      Exchange& exchange = *calls[row].exchange;
      exchange.reply.array(port.name, shape, own);
      if (fed != inputs.end()) exchange.session->state[fed - inputs.begin()] = own;
    }
  }

  Policy policy_;
  const CompiledPolicy& compiled_;
  ServiceOptions options_;
  std::string fingerprint_;
  std::vector<std::string> keys_{"reset"};
  AxisSizes maxima_;
  Runner runner_;
};

}  // namespace

std::unique_ptr<Service> make_entry_service(Policy policy, const ServiceOptions& options,
                                            std::string fingerprint) {
  return std::make_unique<EntryService>(std::move(policy), options, std::move(fingerprint));
}

}  // namespace motoric::serve
