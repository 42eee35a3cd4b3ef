#include "control/call.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/npz.h"
#include "control/compiled_policy.h"
#include "core/error.h"
#include "core/random.h"
#include "core/text.h"
#include "models/model.h"

namespace motoric {
namespace {

using models::format_axes;

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

void check_names(const CompiledPolicy& policy, const GivenInputs& given) {
  for (const Port& port : policy.inputs) {
    if (port.role != Port::Role::data || contains(given.names, port.name)) continue;
    fail(
        "{}: entry {} needs the input '{}' {}, but the {} has {}; {} it under that name, as in "
        "{}{}=array)",
        given.source, policy.entry, port.name, format_axes(port.shape),
        given.is_file ? "file" : "call",
        given.names.empty() ? "no arrays" : "only " + join(given.names),
        given.is_file ? "save" : "pass", given.is_file ? "numpy.savez(file, " : "(..., ",
        port.name);
  }
  for (const std::string& name : given.names) {
    if (std::ranges::count(policy.inputs, name, &Port::name) > 0 ||
        contains(policy.other_inputs, name))
      continue;
    std::vector<std::string> known(policy.inputs.size());
    std::ranges::transform(policy.inputs, known.begin(), &Port::name);
    fail("{}: '{}' is an input of no entry of {}, so remove or rename it; {}", given.source, name,
         policy.family, suggest(name, known));
  }
}

/// Parts of a state have meaning only together.
void check_state(const CompiledPolicy& policy, const Arguments& arguments) {
  std::vector<std::string> given;
  std::vector<std::string> absent;
  for (const Port& port : policy.inputs) {
    if (port.role == Port::Role::state)
      (arguments.arrays.contains(port.name) ? given : absent).push_back(port.name);
  }
  if (given.empty() || absent.empty()) return;
  fail(
      "{}: holds the state's {}, but not its {}; give all of the state, or none to start an "
      "episode",
      arguments.source, join(given), join(absent));
}

/// The runner tells only that some input breaks its rule. This says which, and what it must be.
void explain_broken_rule(const CompiledPolicy& policy, const Arguments& arguments) {
  for (const models::Rule& rule : policy.rules) {
    const auto found = arguments.arrays.find(rule.input);
    if (found == arguments.arrays.end()) continue;
    const Shape& shape = found->second.shape();
    if (rule.holds_for(found->second.floats(), shape.empty() ? 1 : shape.back())) continue;
    fail("{}: input '{}' is not a valid {}; give {}", arguments.source, rule.input,
         rule.breach == Status::invalid_mask ? "mask" : "prompt or index", rule.text);
  }
}

/// The first input that has a named axis gives it its size.
void fit_shape(const Port& port, const Shape& found, Arguments& arguments) {
  const auto refuse = [&](std::string_view cure) {
    fail("{}: input '{}' has shape {}, but must be {}; {}", arguments.source, port.name,
         format_shape(found), format_axes(port.shape), cure);
  };
  if (found.size() + 1 == port.shape.size()) {
    refuse(port.shape.back().size == 1 ? "add the last axis, as array[..., None] does"
                                       : "add the batch axis, as array[None] does");
  }
  if (found.size() != port.shape.size()) refuse("reshape it");
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Axis& axis = port.shape[i];
    if (axis.name.empty()) {
      if (found[i] != axis.size) refuse("check that it was made for this checkpoint");
      continue;
    }
    if (found[i] == 0)
      refuse(
          fmt::format("give it a {} of 1 or more, masked out if it stands for nothing", axis.name));
    const std::size_t size = arguments.sizes.try_emplace(axis.name, found[i]).first->second;
    if (found[i] != size)
      refuse(fmt::format("give it the {} of the other inputs, {}", axis.name, size));
  }
}

Array checked_values(Array array, const Port& port, const std::string& source) {
  if (port.type == Port::Type::uint8) {
    if (array.dtype() == DType::uint8) return array;
    fail("{}: input '{}' has the type {}, but must be uint8; give the pixels as 0 to 255, unscaled",
         source, port.name, dtype_name(array.dtype()));
  }
  if (number_kind(array.dtype()) == NumberKind::complex) {
    fail("{}: input '{}' is {}; save it as float32", source, port.name, dtype_name(array.dtype()));
  }
  array = to_float32(std::move(array));
  if (const std::size_t index = find_non_finite(array.floats()); index < array.size()) {
    fail("{}: input '{}' holds {} at {}, but must be finite; check the code or sensor that made it",
         source, port.name,
         std::isnan(array.floats()[index]) ? "NaN" : "infinity, or too large a number for float32,",
         format_position(index, array.shape()));
  }
  return array;
}

}  // namespace

GivenInputs open_inputs(const std::filesystem::path& file) {
  const auto reader = std::make_shared<const NpzReader>(file);
  const auto find = [reader, read = std::make_shared<Arrays>()](const std::string& name) -> Array* {
    if (!contains(reader->names(), name)) return nullptr;
    if (!read->contains(name)) read->emplace(name, reader->read(name));
    return &read->at(name);
  };
  return {file.string(), reader->names(), find, true};
}

Arguments take_arguments(const Policy& policy, const GivenInputs& given) {
  Arguments arguments{given.source};
  check_names(CompiledPolicy::of(policy), given);
  for (const Port& port : policy.inputs()) {
    if (Array* const array = given.find(port.name)) {
      fit_shape(port, array->shape(), arguments);
      arguments.arrays[port.name] = checked_values(std::move(*array), port, arguments.source);
    }
  }
  check_state(CompiledPolicy::of(policy), arguments);
  return arguments;
}

PreparedCall prepare_call(const std::filesystem::path& checkpoint, const PolicyOptions& options,
                          const std::filesystem::path& inputs) {
  const GivenInputs given = open_inputs(inputs);
  const Policy policy =
      CompiledPolicy::open(checkpoint, options, {options.entry, given.source, given.find});
  return {policy, take_arguments(policy, given)};
}

PreparedCall prepare_random_call(const std::filesystem::path& checkpoint,
                                 const PolicyOptions& options) {
  PreparedCall call{Policy::open(checkpoint, options), {"random inputs"}};
  Random random(0);
  for (const Port& port : call.policy.inputs()) {
    if (port.role != Port::Role::data) continue;
    const bool is_image = port.type == Port::Type::uint8;
    Array& array = call.arguments.arrays[port.name] =
        Array(is_image ? DType::uint8 : DType::float32, models::shape_of(port, {}));
    if (is_image) {
      std::ranges::generate(array.bytes(), [&] { return static_cast<std::byte>(random.bits()); });
    } else {
      random.fill_normal(array.floats());
    }
  }
  for (const models::Rule& rule : CompiledPolicy::of(call.policy).rules) {
    const auto mask = call.arguments.arrays.find(rule.input);
    if (mask != call.arguments.arrays.end()) std::ranges::fill(mask->second.floats(), 1.0F);
  }
  return call;
}

Runner make_runner(const Policy& policy, const Arguments& arguments, std::size_t threads) {
  Runner runner(policy, {.max_sizes = arguments.sizes, .threads = threads});
  give_arguments(runner, arguments);
  return runner;
}

void give_arguments(Runner& runner, const Arguments& arguments) {
  for (const auto& [name, array] : arguments.arrays) {
    const std::span<std::byte> buffer = array.dtype() == DType::uint8
                                            ? as_writable_bytes(runner.input_bytes(name))
                                            : as_writable_bytes(runner.input(name));
    std::ranges::copy(array.bytes(), buffer.begin());
  }
}

void check_step(Status status, const Policy& policy, const Arguments& arguments) {
  if (status == Status::ok) return;
  explain_broken_rule(CompiledPolicy::of(policy), arguments);
  fail("{}: {}; check their units against those of training", arguments.source, describe(status));
}

Arrays call(const Policy& policy, const Arguments& arguments, std::size_t threads) {
  Runner runner = make_runner(policy, arguments, threads);
  check_step(runner.step(), policy, arguments);
  return copy_outputs(runner, policy, arguments);
}

Arrays copy_outputs(const Runner& runner, const Policy& policy, const Arguments& arguments) {
  Arrays results;
  for (const Port& port : policy.outputs()) {
    results[port.name] =
        Array::from_floats(models::shape_of(port, arguments.sizes), runner.output(port.name));
  }
  return results;
}

}  // namespace motoric
