#include "models/traced/proof.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/digest.h"
#include "core/error.h"
#include "graph/cpu/executor.h"
#include "graph/evaluate.h"
#include "kernels/isa.h"

namespace motoric::models::traced {
namespace {

constexpr std::size_t max_proof_rows = 16;
constexpr double max_tolerance = 0.1;
/// Outputs that are all smaller than this may be what is left of a cancellation.
constexpr float least_scale = 0.01F;

class Proof {
 public:
  Proof(const Item& proof, std::string file, const Entry& entry, const graph::Values& weights)
      : file_(std::move(file)),
        ports_(entry.outputs),
        digest_(proof["weights"]["sha256"].text()),
        tolerance_(proof["tolerance"].number(0, max_tolerance)) {
    for (const Item& used : proof["weights"]["used"].items(weights.size()))
      weights_.push_back(weights[used.index(weights.size())]);
    inputs_ = read_arrays(proof["inputs"], entry.inputs);
    outputs_ = read_arrays(proof["outputs"], entry.outputs);
  }

  bool check(const graph::cpu::Executable& executable) const {
    graph::Sizes sizes;
    sizes.fill(std::max<std::size_t>(rows_, 1));
    graph::cpu::Executor executor(executable, sizes, 1);
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      std::ranges::copy(inputs_[i].floats(), executor.argument(i));
    executor.run(sizes);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const std::span<const float> expected = outputs_[i].floats();
      const std::size_t at = find_mismatch(expected, executor.result(i));
      if (at == expected.size()) continue;
      if (digest_weights() != digest_) return false;
      fail(
          "{}: the proof fails on this machine ({}): '{}' is {} at {}, where JAX gave {}; the "
          "graph "
          "was altered, or the function magnifies rounding at its example, so trace it again with "
          "a "
          "real observation",
          file_, executable.isa->name, ports_[i].name, executor.result(i)[at],
          format_position(at, outputs_[i].shape()), expected[at]);
    }
    return true;
  }

 private:
  std::vector<Array> read_arrays(const Item& arrays, const std::vector<Port>& ports) {
    std::vector<Array> found;
    for (const Port& port : ports) {
      const Item item = arrays[port.name.c_str()];
      const Array& array = found.emplace_back(item.array());
      const auto fits = [&](std::size_t size, const Axis& axis) {
        if (axis.name.empty()) return size == axis.size;
        if (rows_ == 0) rows_ = size;
        return size == rows_ && size > 0 && size <= max_proof_rows;
      };
      if (!std::ranges::equal(array.shape(), port.shape, fits) || !is_finite(array.floats()))
        item.refuse(fmt::format("is not finite, or does not fit {}", format_axes(port.shape)));
    }
    return found;
  }

  std::size_t find_mismatch(std::span<const float> expected, const float* found) const {
    float scale = least_scale;
    for (const float value : expected) scale = std::max(scale, std::abs(value));
    const auto agree = [&](float a, float b) { return std::abs(a - b) <= tolerance_ * scale; };
    return std::mismatch(expected.begin(), expected.end(), found, agree).first - expected.begin();
  }

  std::string digest_weights() const {
    Sha256 hash;
    for (const graph::Value& weight : weights_) hash.update(evaluate_constant(weight)->bytes());
    return hash.finish();
  }

  std::string file_;
  std::vector<Port> ports_;  ///< of the outputs
  graph::Values weights_;
  std::string digest_;
  double tolerance_;
  std::size_t rows_ = 0;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
};

}  // namespace

decltype(Entry::check_proof) read_proof(const Item& proof, const std::string& file,
                                        const Entry& entry, const graph::Values& weights) {
  return std::bind_front(&Proof::check, std::make_shared<const Proof>(proof, file, entry, weights));
}

}  // namespace motoric::models::traced
