#include "control/adaptation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "control/compiled_policy.h"
#include "core/random.h"
#include "graph/ops.h"
#include "graph/primitives/source.h"
#include "graph/substitute.h"
#include "models/distill/student.h"

namespace motoric {
namespace {

using namespace graph;
using models::distill::Student;

bool is_kernel(const Leaf& leaf) {
  const std::string path = join_path(leaf.path);
  return path.starts_with("student/params/PhysicsHead_0/") &&
         (path.ends_with("/lora_A/kernel") || path.ends_with("/lora_B/kernel"));
}

optim::Variables load_kernels(const Checkpoint& checkpoint, const models::Model& model) {
  std::vector<Leaf> leaves;
  std::ranges::copy_if(checkpoint.leaves(), std::back_inserter(leaves), is_kernel);
  if (model.family != "distill" || leaves.empty()) {
    fail("{}: holds no student of the family distill, which is what adapts; train one first",
         checkpoint.location().string());
  }
  optim::Variables kernels(leaves);
  optim::LiveTree tree;
  kernels.describe(tree);
  tree.restore(checkpoint);
  return kernels;
}

Student student_of(nn::Weights& weights) { return Student(weights.root() / "student" / "params"); }

models::Entry describe_encoder(const Student& student, const models::Model& model) {
  const std::vector<Port>& inputs = model.entry("denoise").inputs;
  const std::vector<Axis>& image = std::ranges::find(inputs, "depth", &Port::name)->shape;
  models::Entry entry;
  entry.output("token", student.encode(entry.input(
                            "depth", {1, image[1].size, image[2].size, image[3].size})));
  return entry;
}

/// A row's `share` of the mean is zero if the batch has no sample for it.
models::Entry describe_loss(const Student& student, std::size_t token_size,
                            const optim::Variables& kernels, const Adaptation::Settings& settings) {
  const std::size_t batch = settings.batch_size;
  models::Entry entry;
  const Value physics = student.physics(entry.input("tokens", {batch, token_size}));
  const Value measured = entry.input("measured", physics.shape());
  const Value error = sum(entry.input("share", {batch}) * mean(square(physics - measured), 1), 0);

  const std::map<std::string, Value> weights = find_weights({physics});
  Value total = error;
  for (const Leaf& leaf : kernels.leaves())
    total = total + sum(sum(square(weights.at(join_path(leaf.path))), 1), 0) * settings.lora_l2;
  entry.output("total", total);
  entry.output("physics", error);
  return entry;
}

}  // namespace

Adaptation::Samples::Samples(const Adaptation& adaptation, std::size_t capacity)
    : capacity_(capacity),
      tokens_(capacity * adaptation.token_size()),
      measured_(capacity * adaptation.measured_size()) {}

void Adaptation::Samples::describe(optim::LiveTree& tree) {
  tree.add(optim::path_of("samples/added"), added_, LeafKind::numpy_array);
  tree.add(optim::path_of("samples/tokens"), tokens_);
  tree.add(optim::path_of("samples/measured"), measured_);
}

Adaptation::Adaptation(const Checkpoint& checkpoint, const models::Model& model,
                       const Settings& settings, kernels::Team& team)
    : place_(checkpoint.location().string()),
      batch_size_(settings.batch_size),
      weights_(checkpoint),
      kernels_(load_kernels(checkpoint, model)),
      gradient_(kernels_.leaves()),
      encoder_(describe_encoder(student_of(weights_), model), {}, team),
      loss_(describe_loss(student_of(weights_), token_size(), kernels_, settings), {&kernels_},
            team, &gradient_),
      optimizer_({.schedule = {.peak = settings.learning_rate}}, kernels_, team) {}

void Adaptation::add(Samples& samples, std::span<const float> depth,
                     std::span<const float> measured) {
  std::ranges::copy(depth, encoder_.input("depth").begin());
  encoder_.run();
  const std::span<const float> token = encoder_.output("token");
  if (find_non_finite(token) < token.size())
    fail("{}: the student overflowed on a depth image; give it the units of training", place_);
  const std::size_t row = samples.added_++ % samples.capacity_;
  std::ranges::copy(token, &samples.tokens_[row * token.size()]);
  std::ranges::copy(measured, &samples.measured_[row * measured.size()]);
}

Adaptation::Losses Adaptation::run(const Samples& samples, std::span<const std::size_t> rows) {
  const auto gather = [&](const std::vector<float>& from, std::span<float> to) {
    const std::size_t size = to.size() / batch_size_;
    for (std::size_t i = 0; i < batch_size_; ++i)
      std::copy_n(&from[rows[std::min(i, rows.size() - 1)] * size], size, &to[i * size]);
  };
  gather(samples.tokens_, loss_.input("tokens"));
  gather(samples.measured_, loss_.input("measured"));
  const std::span<float> share = loss_.input("share");
  std::ranges::fill(share, 0.0F);
  std::ranges::fill(share.first(rows.size()), 1 / static_cast<float>(rows.size()));
  loss_.run();
  return {loss_.output("total")[0], loss_.output("physics")[0]};
}

Adaptation::Losses Adaptation::step(const Samples& samples, Random& random) {
  std::vector<std::size_t> rows(std::min(samples.size(), batch_size_));
  std::iota(rows.begin(), rows.end(), 0);
  if (samples.size() > batch_size_)
    std::ranges::generate(rows, [&] { return random.bits() % samples.size(); });
  const Losses losses = run(samples, rows);
  if (!std::isfinite(losses.total) || !optimizer_.step(gradient_).was_taken) {
    fail(
        "{}: adaptation has diverged, with a loss of {:.3g}; give `measured` in the units of the "
        "teacher's `privileged`, or lower the learning rate",
        place_, losses.total);
  }
  return losses;
}

double Adaptation::error(const Samples& samples) {
  double total = 0;
  for (std::size_t first = 0; first < samples.size(); first += batch_size_) {
    std::vector<std::size_t> rows(std::min(samples.size() - first, batch_size_));
    std::iota(rows.begin(), rows.end(), first);
    total += run(samples, rows).physics * static_cast<double>(rows.size());
  }
  return total / static_cast<double>(samples.size());
}

Policy Adaptation::compile(const models::Model& model, const std::string& entry) const {
  models::Entry lifted = model.entry(entry);
  const std::map<std::string, Value> stored = find_weights(lifted.function.results);
  const Value all = lifted.optional_input(std::string(kernels_input), {kernels_.all().size()}, 0);
  Substitution lift;
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    const Leaf& leaf = kernels_.leaves()[i];
    if (!stored.contains(join_path(leaf.path))) {
      fail(
          "{}: the entry '{}' does not use the physics head, so adapting cannot change it; use "
          "relay",
          place_, lifted.name);
    }
    lift.values[stored.at(join_path(leaf.path))] = reshape(
        slice(all, 0, offset_of(i), offset_of(i) + kernels_[i].size()), to_dims(leaf.shape));
  }
  lifted.function.results = lift(lifted.function.results);
  return CompiledPolicy::compile(model, lifted);
}

OutputTree Adaptation::merge(const Checkpoint& checkpoint, std::span<const float> values) const {
  OutputTree tree = tree_of(checkpoint);
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    const Leaf& leaf = kernels_.leaves()[i];
    for (OutputLeaf& old : tree) {
      if (join_path(old.leaf.path) != join_path(leaf.path)) continue;
      const std::span<const float> kernel = values.subspan(offset_of(i), kernels_[i].size());
      old = OutputLeaf::of(old.leaf.path, Array::from_floats(leaf.shape, kernel), old.leaf.kind);
    }
  }
  return tree;
}

}  // namespace motoric
