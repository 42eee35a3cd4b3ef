#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "bindings.h"
#include "control/call.h"
#include "control/compiled_policy.h"

namespace motoric::python {
namespace {

/// Each is float32 or uint8.
using Blocks = std::map<std::string, Block>;

Arrays copy_blocks(const Blocks& blocks) {
  Arrays arrays;
  for (const auto& [name, block] : blocks) {
    const bool is_image = block.dtype() == nb::dtype<std::uint8_t>();
    if (!is_image && block.dtype() != nb::dtype<float>())
      fail("'{}' is not float32 or uint8", name);
    Array& array = arrays[name] = Array(is_image ? DType::uint8 : DType::float32,
                                        Shape(block.shape_ptr(), block.shape_ptr() + block.ndim()));
    std::copy_n(static_cast<const std::byte*>(block.data()), array.bytes().size(),
                array.bytes().begin());
  }
  return arrays;
}

nb::dict to_dict(std::pair<Policy, Arrays> results) {
  nb::dict outputs;
  for (const Port& port : results.first.outputs())
    outputs[port.name.c_str()] = to_numpy(std::move(results.second.at(port.name)), true);
  return outputs;
}

nb::list describe_ports(const std::vector<Port>& ports) {
  nb::list described;
  for (const Port& port : ports) {
    nb::list shape;
    for (const Axis& axis : port.shape)
      shape.append(axis.name.empty() ? nb::cast(axis.size) : nb::cast(axis.name));
    described.append(
        nb::make_tuple(port.name, shape, models::name_of(port.type), models::name_of(port.role)));
  }
  return described;
}

bool fits(const Policy& policy, const Arrays& arrays) {
  const auto allows = [](const Axis& axis, std::size_t size) {
    return axis.size == 0 || axis.size == size;
  };
  return std::ranges::all_of(policy.inputs(), [&](const Port& port) {
    const auto given = arrays.find(port.name);
    return given == arrays.end() || std::ranges::equal(port.shape, given->second.shape(), allows);
  });
}

bool has_inputs(const Policy& policy, const std::vector<Port>& ports) {
  const auto text = [](const Port& port) { return port.name + models::format_axes(port.shape); };
  return std::ranges::equal(policy.inputs(), ports, {}, text, text);
}

/// A checkpoint whose entries are compiled as they are called, and again for other sizes of those
/// axes that the weights leave open, such as an image's.
class OpenPolicy {
 public:
  OpenPolicy(const std::filesystem::path& path, PolicyOptions options, std::size_t threads,
             const Notes& notes)
      : options_(std::move(options)), threads_(threads), first_(path, with(notes, ""), {}) {
    options_.expect.clear();
    compiled_.push_back(CompiledPolicy::compile(first_, with(notes, "")));
  }

  const models::Model& model() const { return first_.model; }
  std::size_t threads() const { return threads_; }

  PreparedCall prepare(const std::string& entry, Arrays arrays, const Notes& notes) {
    GivenInputs given{first_.model.location.string()};
    for (const auto& [name, array] : arrays) given.names.push_back(name);
    given.find = [&](const std::string& name) {
      return arrays.contains(name) ? &arrays.at(name) : nullptr;
    };
    const Policy policy =
        find_policy(entry.empty() ? model().entries[0].name : entry, arrays, given, notes);
    return {policy, take_arguments(policy, given)};
  }

 private:
  /// Each note is given once.
  PolicyOptions with(const Notes& notes, const std::string& entry) {
    return {entry, options_.settings,
            [this, &notes](std::string_view note) {
              if (noted_.emplace(note).second) notes(note);
            },
            options_.expect};
  }

  Policy find_policy(const std::string& entry, const Arrays& arrays, const GivenInputs& given,
                     const Notes& notes) {
    const std::scoped_lock lock(mutex_);
    for (const Policy& policy : compiled_) {
      if (policy.entry() == entry && fits(policy, arrays)) return policy;
    }
    const OpenModel opened(first_.checkpoint, with(notes, entry), {entry, "the call", given.find});
    for (const Policy& policy : compiled_) {
      if (policy.entry() == entry && has_inputs(policy, opened.model.entry(entry).inputs))
        return policy;
    }
    return compiled_.emplace_back(CompiledPolicy::compile(opened, with(notes, entry)));
  }

  PolicyOptions options_;
  std::size_t threads_;
  std::set<std::string> noted_;
  OpenModel first_;
  std::mutex mutex_;
  std::vector<Policy> compiled_;
};

/// A runner that takes the sizes and the inputs of each step as they come.
class Stepper {
 public:
  Stepper(std::shared_ptr<OpenPolicy> policy, std::string entry, bool sample, std::uint64_t seed)
      : source_(std::move(policy)),
        entry_(std::move(entry)),
        options_{.threads = source_->threads(), .sample = sample, .seed = seed} {}

  std::pair<Policy, Arrays> step(Arrays arrays, const Notes& notes) {
    const auto [policy, arguments] = source_->prepare(entry_, std::move(arrays), notes);
    const std::scoped_lock lock(mutex_);
    Runner& runner = runner_for(policy, arguments);
    give_arguments(runner, arguments);
    check_step(runner.step(), policy, arguments);
    has_state_ = true;
    return {policy, copy_outputs(runner, policy, arguments)};
  }

  void reset(std::optional<std::size_t> row) {
    const std::scoped_lock lock(mutex_);
    if (!runner_) return;
    if (row && runner_->reset(*row) != Status::ok) fail("the batch has no row {}", *row);
    if (row) return;
    runner_->reset();
    has_state_ = false;
  }

 private:
  /// A runner keeps an input that it was given once, so other names need another runner too.
  Runner& runner_for(const Policy& policy, const Arguments& arguments) {
    std::vector<std::string> names;
    for (const auto& [name, array] : arguments.arrays) names.push_back(name);
    const CompiledPolicy* const compiled = &CompiledPolicy::of(policy);
    if (runner_ && compiled == compiled_ && names == names_ &&
        arguments.sizes == options_.max_sizes)
      return *runner_;

    RunnerOptions options = options_;
    options.max_sizes = arguments.sizes;
    if (runner_) ++options.seed;  // used only where the place in the sequence cannot be kept
    Runner next(policy, options);
    if (runner_ && next.restore(runner_->snapshot()) != Status::ok && has_state_)
      fail("the batch has changed its size while the runner holds a state; call reset() first");
    compiled_ = compiled;
    names_ = std::move(names);
    options_ = std::move(options);
    return runner_.emplace(std::move(next));
  }

  std::shared_ptr<OpenPolicy> source_;
  std::string entry_;
  RunnerOptions options_;
  std::mutex mutex_;
  std::optional<Runner> runner_;
  const CompiledPolicy* compiled_ = nullptr;
  std::vector<std::string> names_;
  bool has_state_ = false;
};

}  // namespace

void bind_policies(nb::module_& module) {
  nb::class_<OpenPolicy>(module, "OpenPolicy")
      .def_prop_ro("family", [](const OpenPolicy& policy) { return policy.model().family; })
      .def_prop_ro("location", [](const OpenPolicy& policy) { return policy.model().location; })
      .def(
          "entries",
          [](const OpenPolicy& policy) {
            nb::list entries;
            for (const models::Entry& entry : policy.model().entries)
              entries.append(nb::make_tuple(entry.name, entry.summary, describe_ports(entry.inputs),
                                            describe_ports(entry.outputs)));
            return entries;
          })
      .def("run", [](OpenPolicy& self, const std::string& entry, const Blocks& inputs) {
        return to_dict(unlocked([&](const Notes& notes) {
          const auto [policy, arguments] = self.prepare(entry, copy_blocks(inputs), notes);
          return std::pair(policy, call(policy, arguments, self.threads()));
        }));
      });
  module.def("open_policy", [](const std::filesystem::path& path, const Overrides& settings,
                               const std::string& expect, std::size_t threads) {
    return unlocked([&](const Notes& notes) {
      return std::make_shared<OpenPolicy>(
          path, PolicyOptions{.settings = settings, .expect = expect}, threads, notes);
    });
  });

  nb::class_<Stepper>(module, "Stepper")
      .def(nb::init<std::shared_ptr<OpenPolicy>, std::string, bool, std::uint64_t>())
      .def("step",
           [](Stepper& self, const Blocks& inputs) {
             return to_dict(unlocked(
                 [&](const Notes& notes) { return self.step(copy_blocks(inputs), notes); }));
           })
      .def("reset", &Stepper::reset, nb::arg("row").none(),
           nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace motoric::python
