#include "train/world_model/trunk.h"

#include <algorithm>
#include <map>

#include "checkpoint/checkpoint.h"
#include "core/text.h"

namespace motoric::train::world_model {
namespace {

constexpr std::string_view trunks = "encoder/image_enc/trunks/";
constexpr std::string_view cure =
    "give the model.safetensors of a ResNet-18 from torchvision or timm, such as "
    "timm/resnet18.a1_in1k";

/// From "0/layer2/0/downsample_bn/scale" to "layer2.0.downsample.1.weight".
std::string torch_name(std::string_view path) {
  static const std::map<std::string_view, std::string_view> words{
      {"kernel", "weight"},
      {"scale", "weight"},
      {"mean", "running_mean"},
      {"var", "running_var"},
      {"downsample_conv", "downsample.0"},
      {"downsample_bn", "downsample.1"}};
  std::vector<std::string> steps;
  for (const std::string_view step : split(path.substr(path.find('/') + 1), '/'))
    steps.emplace_back(words.contains(step) ? words.at(step) : step);
  return join(steps, ".");
}

/// From Flax's [rows, columns, in, out] to PyTorch's [out, in, rows, columns].
Shape torch_shape(const Shape& shape) {
  return shape.size() == 4 ? Shape{shape[3], shape[2], shape[0], shape[1]} : shape;
}

void copy_from_torch(const Array& array, std::span<float> to) {
  const std::span<const float> from = array.floats();
  const std::size_t outputs = array.shape()[0];
  const std::size_t inputs = array.shape().size() == 4 ? array.shape()[1] : 1;
  const std::size_t places = from.size() / (outputs * inputs);
  const float* next = from.data();
  for (std::size_t out = 0; out < outputs; ++out) {
    for (std::size_t in = 0; in < inputs; ++in) {
      for (std::size_t place = 0; place < places; ++place)
        to[(place * inputs + in) * outputs + out] = *next++;
    }
  }
}

class TorchFile {
 public:
  explicit TorchFile(const std::filesystem::path& path)
      : name_(path.string()), file_(Checkpoint::open(path, print_note)) {
    for (const Leaf& leaf : file_.leaves()) {
      std::string name = join_path(leaf.path);
      std::ranges::replace(name, '/', '.');
      if (leaf.is_array()) leaves_[name] = &leaf;
    }
  }

  const Array& take(const std::string& name, const Shape& shape) {
    if (taken_.contains(name)) return taken_.at(name);
    if (!leaves_.contains(name)) fail("{}: has no '{}'; {}", name_, name, cure);
    const Leaf& leaf = *leaves_.at(name);
    if (leaf.shape != shape) {
      fail(
          "{}: '{}' is {}, but the model's trunk needs {}; make the trunk's widths the file's, or "
          "{}",
          name_, name, format_shape(leaf.shape), format_shape(shape), cure);
    }
    Array array = to_float32(file_.read(leaf));
    if (find_non_finite(array.floats()) < array.size() ||
        (name.ends_with("running_var") && std::ranges::min(array.floats()) < 0)) {
      fail("{}: '{}' holds NaN, infinity or a negative variance; download the file again", name_,
           name);
    }
    return taken_[name] = std::move(array);
  }

  /// A ResNet-34 has all that a ResNet-18 has, and more.
  void check_all_taken() const {
    for (const auto& [name, leaf] : leaves_) {
      if (taken_.contains(name) || name.starts_with("fc.") || name.ends_with("num_batches_tracked"))
        continue;
      fail("{}: has '{}', which is no part of a ResNet-18; {}", name_, name, cure);
    }
  }

 private:
  std::string name_;
  Checkpoint file_;
  std::map<std::string, const Leaf*> leaves_;
  std::map<std::string, Array> taken_;
};

}  // namespace

void import_trunk(const std::filesystem::path& safetensors, const optim::Variables& weights,
                  const optim::Variables& statistics) {
  TorchFile file(safetensors);
  std::vector<std::pair<const Array*, std::span<float>>> copies;
  for (const optim::Variables* variables : {&weights, &statistics}) {
    for (std::size_t i = 0; i < variables->size(); ++i) {
      const Leaf& leaf = variables->leaves()[i];
      const std::string path = join_path(leaf.path);
      if (!path.starts_with(trunks)) continue;
      const std::string name = torch_name(std::string_view(path).substr(trunks.size()));
      copies.emplace_back(&file.take(name, torch_shape(leaf.shape)), (*variables)[i]);
    }
  }
  if (copies.empty())
    fail("{}: the model has no cameras, and so no trunk; remove this key", safetensors.string());
  file.check_all_taken();
  for (const auto& [array, values] : copies) copy_from_torch(*array, values);
}

}  // namespace motoric::train::world_model
