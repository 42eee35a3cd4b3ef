#include "motoric/policy.h"

#include <algorithm>
#include <unordered_set>

#include "checkpoint/audit/content_digest.h"
#include "checkpoint/convert/surroundings.h"
#include "checkpoint/graph_file.h"
#include "control/compiled_policy.h"
#include "graph/evaluate.h"
#include "graph/primitives/source.h"
#include "kernels/isa.h"
#include "models/model.h"

namespace motoric {
namespace {

/// Finds every absent or truncated file that the entry needs before any of them is read.
void check_present(const Checkpoint& checkpoint, const models::Entry& entry) {
  const std::vector<std::string> labels = graph::weight_labels(entry.function);
  const std::unordered_set<std::string> needed(labels.begin(), labels.end());
  std::vector<const Leaf*> leaves;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (leaf.is_array() && needed.contains(join_path(leaf.path))) leaves.push_back(&leaf);
  }
  checkpoint.check_present(leaves);
}

std::vector<std::string> find_other_inputs(const models::Model& model, const models::Entry& entry) {
  std::vector<std::string> names = model.unread_inputs;
  for (const models::Entry& other : model.entries) {
    for (const Port& input : other.inputs) names.push_back(input.name);
  }
  for (const Port& input : entry.inputs) std::erase(names, input.name);
  return names;
}

graph::cpu::Executable compile_function(const models::Model& model, const models::Entry& entry,
                                        graph::Precision precision) {
  const kernels::Isa& isa =
      model.isa_cap.empty() ? kernels::supported_isas()[0] : kernels::capped_isa(model.isa_cap);
  return graph::cpu::compile(entry.function, isa, precision);
}

std::size_t fixed_size(const Port& port) {
  std::size_t size = 1;
  for (const Axis& axis : port.shape) size *= axis.name.empty() ? axis.size : 1;
  return size;
}

std::vector<float> values_of(const graph::Value& constant) {
  if (!constant) return {};
  const graph::Tensor values = graph::evaluate_constant(constant);
  return {values->floats().begin(), values->floats().end()};
}

}  // namespace

std::size_t CompiledPolicy::find_axis(std::string_view name) const noexcept {
  return static_cast<std::size_t>(std::ranges::find(axes, name) - axes.begin());
}

graph::Dims CompiledPolicy::dims(const Port& port) const {
  graph::Dims shape(port.shape.size());
  std::ranges::transform(port.shape, shape.begin(), [&](const Axis& axis) {
    return axis.name.empty() ? axis.size : graph::Dim::named(find_axis(axis.name), axis.name);
  });
  return shape;
}

Policy Policy::open(const std::filesystem::path& path, const PolicyOptions& options) {
  return CompiledPolicy::open(path, options, {});
}

OpenModel::OpenModel(const std::filesystem::path& path, const PolicyOptions& options,
                     const models::Example& example)
    : OpenModel(models::open_checkpoint(path, or_printed(options.on_note)), options, example) {}

OpenModel::OpenModel(Checkpoint opened, const PolicyOptions& options,
                     const models::Example& example)
    : checkpoint(std::move(opened)) {
  if (!options.expect.empty()) expect_content(checkpoint, options.expect);
  std::optional<models::Model> found = models::describe(checkpoint, options.settings, example);
  if (!found) {
    fail("{}: {}; `motoric inspect` shows what it holds", checkpoint.location().string(),
         models::explain_unknown(checkpoint));
  }
  model = *std::move(found);
  check_present(checkpoint, model.entry(options.entry));
  const Notes notes = or_printed(options.on_note);
  for (const Checkpoint& companion : model.companions) {
    check_present(companion, model.entry(options.entry));
    if (!options.expect.empty())
      notes(fmt::format("the digest does not cover {}", companion.location().string()));
  }
  for (const std::string& doubt : model.doubts) notes(doubt);
}

std::vector<std::filesystem::path> OpenModel::sources() const {
  std::vector<Checkpoint> trees = model.companions;
  trees.push_back(checkpoint);
  std::vector<std::filesystem::path> paths;
  for (const Checkpoint& tree : trees) {
    paths.push_back(tree.location());
    for (const Configuration& side : find_configuration(tree.location()))
      paths.push_back(side.file);
  }
  if (const auto graph_file = find_graph_file(checkpoint.location())) paths.push_back(*graph_file);
  return paths;
}

Policy CompiledPolicy::open(const std::filesystem::path& path, const PolicyOptions& options,
                            const models::Example& example) {
  return compile(OpenModel(path, options, example), options);
}

Policy CompiledPolicy::compile(const OpenModel& opened, const PolicyOptions& options) {
  Policy policy = compile(opened.model, opened.model.entry(options.entry));
  if (!of(policy).is_proven.value_or(true))
    or_printed(options.on_note)(
        "these are not the weights that were traced, so the proof is not checked");
  return policy;
}

Policy CompiledPolicy::compile(const models::Model& model, const models::Entry& entry) {
  std::vector<std::string> settings(model.settings.size());
  std::ranges::transform(model.settings, settings.begin(), &Choice::name);
  // A proof is of the graph, and so is checked in float32.
  const bool is_narrow = model.precision != graph::Precision::float32;
  std::optional<bool> is_proven;
  if (entry.check_proof && is_narrow)
    is_proven = entry.check_proof(compile_function(model, entry, graph::Precision::float32));
  const auto compiled = std::make_shared<CompiledPolicy>(
      CompiledPolicy{model.family, entry.name, entry.inputs, entry.outputs, entry.axes, entry.rules,
                     find_other_inputs(model, entry), std::move(settings),
                     compile_function(model, entry, model.precision), values_of(entry.usual_mean),
                     values_of(entry.usual_deviation), model.location, is_proven});
  if (entry.check_proof && !is_narrow)
    compiled->is_proven = entry.check_proof(compiled->executable);
  return Policy(compiled);
}

Policy::Policy(std::shared_ptr<const CompiledPolicy> compiled) : compiled_(std::move(compiled)) {}

const std::string& Policy::family() const noexcept { return compiled_->family; }
const std::string& Policy::entry() const noexcept { return compiled_->entry; }
const std::vector<Port>& Policy::inputs() const noexcept { return compiled_->inputs; }
const std::vector<Port>& Policy::outputs() const noexcept { return compiled_->outputs; }
std::size_t Policy::observation_size() const noexcept { return fixed_size(inputs()[0]); }
std::size_t Policy::action_size() const noexcept { return fixed_size(outputs()[0]); }

}  // namespace motoric
