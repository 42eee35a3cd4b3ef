#include "models/narrow_tree.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "checkpoint/convert/cast.h"
#include "graph/passes/passes.h"
#include "graph/primitives/loop.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/source.h"
#include "models/model.h"
#include "nn/stored_weight.h"

namespace motoric::models {
namespace {

/// For each leaf that a product's matrix is made of, whether all such products are narrow.
void find_matrices(const graph::Function& function, std::map<std::string, bool>& is_narrow) {
  for (const auto& node : runtime_nodes(function)) {
    if (const auto* loop = node->as<graph::Loop>()) find_matrices(loop->body, is_narrow);
    const auto* const product = node->as<graph::MatMul>();
    if (product == nullptr || !node->inputs[1].node->is_constant) continue;
    for (const auto& [label, weight] : graph::find_weights({node->inputs[1]})) {
      const bool is_matrix =
          std::ranges::count_if(weight.shape(), [](const graph::Dim& dim) { return dim != 1; }) > 1;
      is_narrow.try_emplace(label, true).first->second &=
          is_matrix && product->precision != graph::Precision::float32;
    }
  }
}

/// Whether its scales have a place, and would be few.
bool suits_int8(const Leaf& leaf, const Checkpoint& checkpoint) {
  return !leaf.path.back().is_index &&
         *std::max_element(leaf.shape.begin(), leaf.shape.end() - 1) >= 32 &&
         std::ranges::count(checkpoint.leaves(), nn::scale_path(leaf.path), &Leaf::path) == 0;
}

/// A leaf as whole numbers times scales, which are shared along its longest axis but the last.
class Quantiser {
 public:
  Quantiser(OutputLeaf floats, const std::string& source) : floats_(std::move(floats)) {
    Shape shape = floats_.leaf.shape;
    const auto axis = std::max_element(shape.begin(), shape.end() - 1);
    length_ = std::exchange(*axis, 1);
    inner_ = element_count({axis + 1, shape.end()});
    scales_ = Array(DType::float32, shape);
    std::ranges::fill(scales_.floats(), 0.0F);
    const ByteStream read = floats_.open();
    for (std::size_t row = 0; row < scales_.size() / inner_ * length_; ++row) {
      const Array values = next(read, inner_);
      if (!is_finite(values.floats()))
        fail("{}: {} is not finite, which int8 cannot hold", source, join_path(floats_.leaf.path));
      float* const own = &scales_.floats()[row / length_ * inner_];
      for (std::size_t i = 0; i < inner_; ++i)
        own[i] = std::max(own[i], std::abs(values.floats()[i]) / 127);
    }
  }

  const Array& scales() const { return scales_; }

  ByteStream open() const {
    return [this, read = floats_.open(), at = std::size_t{0}](std::span<std::byte> bytes) mutable {
      const Array values = next(read, bytes.size());
      std::ranges::transform(values.floats(), bytes.begin(), [&](float value) {
        const float scale = scales_.floats()[at / inner_ / length_ * inner_ + at % inner_];
        ++at;
        return static_cast<std::byte>(scale > 0 ? std::clamp(std::lrint(value / scale), -127L, 127L)
                                                : 0);
      });
    };
  }

 private:
  Array next(const ByteStream& read, std::size_t count) const {
    Array piece(floats_.leaf.dtype, {count});
    read(piece.bytes());
    return to_float32(std::move(piece));
  }

  OutputLeaf floats_;
  std::size_t length_;
  std::size_t inner_;
  Array scales_;
};

}  // namespace

OutputTree narrow_tree(OutputTree tree, const Checkpoint& checkpoint, const Overrides& overrides) {
  const std::string source = checkpoint.location().string();
  const std::optional<Model> model = describe(checkpoint, overrides);
  if (!model)
    fail("{}: which weights may be narrow is unknown, since {}; --cast rounds them all", source,
         explain_unknown(checkpoint));
  std::map<std::string, bool> is_narrow;
  find_matrices(narrow_products(optimise(model->entry("").function), model->precision), is_narrow);

  const bool is_int8 = model->precision == graph::Precision::int8;
  OutputTree result;
  for (OutputLeaf& entry : tree) {
    Leaf leaf = entry.leaf;
    if (!is_narrow[join_path(leaf.path)] || number_kind(leaf.dtype) != NumberKind::floating ||
        (is_int8 && !suits_int8(leaf, checkpoint))) {
      result.push_back(std::move(entry));
    } else if (!is_int8) {
      OutputTree one{std::move(entry)};
      cast_floats(one,
                  model->precision == graph::Precision::float16 ? DType::float16 : DType::bfloat16,
                  source);
      result.push_back(std::move(one[0]));
    } else {
      const auto quantiser = std::make_shared<const Quantiser>(entry, source);
      const Array& scales = quantiser->scales();
      result.push_back(OutputLeaf::of(nn::scale_path(leaf.path),
                                      Array::from_floats(scales.shape(), scales.floats()),
                                      leaf.kind));
      leaf.dtype = DType::int8;
      result.push_back({leaf, [quantiser] { return quantiser->open(); }, entry.original});
    }
  }
  return result;
}

}  // namespace motoric::models
