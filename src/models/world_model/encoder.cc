#include "models/world_model/encoder.h"

#include <algorithm>

#include "core/text.h"
#include "models/image_input.h"
#include "nn/convolution.h"
#include "nn/resnet.h"

namespace motoric::models::world_model {

using namespace graph;
using namespace nn;

Encoder::Encoder(const Source& source, const SavedConfig& config)
    : weights_(source.root / "encoder"),
      proprio_(source.root, "proprio_obs"),
      actions_(source.root, "actions"),
      extero_(source.root, "extero_obs"),
      variant_(weights_.has("hm_enc")      ? Variant::quadruped
               : weights_.has("image_enc") ? Variant::manipulation
                                           : Variant::blind) {
  if (variant_ == Variant::quadruped) read_map_settings(source.settings, config);
  if (variant_ == Variant::manipulation) read_image_settings(source, config);
  if (variant_ != Variant::quadruped) extero_.skip();
}

std::size_t Encoder::history() const {
  const Scope codes = weights_ / "temporal_enc";
  if (codes.shape(2)[0] < 2) codes.refuse("has one row, but a history needs two or more");
  return codes.shape(2)[0] - 1;
}

void Encoder::read_map_settings(Settings& settings, const SavedConfig& config) {
  extero_shape_ = {extero_.size()};
  std::optional<SavedValue> saved_size =
      config.setting("height_map", "system/extero_obs/types/height_scan/dim");
  if (saved_size) std::ranges::replace(saved_size->text, ',', 'x');
  map_size_ = settings.sizes({"height_map", saved_size, "21x15", true}, 2);
  if (element_count(map_size_) != extero_.size()) {
    settings.refuse("height_map",
                    fmt::format("{}x{} does not make the {} heights that the model takes; give the "
                                "map's length and width, as in --set height_map=LxW",
                                map_size_[0], map_size_[1], extero_.size()));
  }
  const Scope map = weights_ / "hm_enc";
  const std::size_t layers = (map / "hm_cnn" / "cnn" / "layers").count("") + 1;
  if (layers > 64) (map / "hm_cnn").refuse("has more than 64 layers");
  map_strides_ = settings.sizes(
      {"height_strides",
       config.setting("height_strides", "model/encoder/extero_obs/height_cnn/strides"),
       join(std::vector<std::string>(layers, "2"), ","), true},
      layers);
  Shape left = map_size_;
  for (const std::size_t stride : map_strides_) {
    for (std::size_t& length : left) length = (length + stride - 1) / stride;
  }
  const Shape coded{(map / "h_l_conv_enc").shape(2)[0], (map / "h_w_conv_enc").shape(2)[0]};
  if (left != coded) {
    settings.refuse("height_strides",
                    fmt::format("they leave {}x{} of the {}x{} height_map, but the weights are for "
                                "{}x{}; give both settings as in training",
                                left[0], left[1], map_size_[0], map_size_[1], coded[0], coded[1]));
  }
}

void Encoder::read_image_settings(const Source& source, const SavedConfig& config) {
  Settings& settings = source.settings;
  const auto is_first = [&](const std::string& name, const std::string& first,
                            const std::string& second) {
    return settings.one_of({name, config.setting(name), first, true}, {first, second}) == first;
  };
  has_imagenet_statistics_ = is_first("image_norm", "imagenet", "unit");
  norms_features_ = !is_first("feature_norm", "none", "layernorm");
  has_proprio_first_ = !is_first("concat_order", "images_first", "proprio_first");

  const bool is_controller = source.example.entry.empty() || source.example.entry == "act";
  const std::optional<SavedValue> given =
      example_image_size(source.example, is_controller ? "images" : "extero_obs", 5, 3);
  const Shape size = settings.sizes(
      {"image_size", given ? given : config.setting("image_size"), "224x224", true}, 2);

  // The first layer after the trunks takes each camera's features, and the proprioception.
  const Scope mixer = weights_ / "latent_mlp";
  const Scope kernel =
      (mixer.has("layers") ? mixer / "layers" / "0" : mixer / "output_layer") / "kernel";
  const Scope last = weights_ / "image_enc" / "trunks" / "0" / "layer4" / "1" / "conv2" / "kernel";
  const std::size_t rows = kernel.shape(2)[0];
  const std::size_t features = last.shape(4)[3];
  if (rows <= proprio_size() || (rows - proprio_size()) % features != 0) {
    kernel.refuse(fmt::format(
        "has {} rows, which is not {} for the proprioception and {} for each camera; the "
        "checkpoint comes from a changed network",
        rows, proprio_size(), features));
  }
  extero_shape_ = {(rows - proprio_size()) / features, size[0], size[1], 3};
}

Value Encoder::map_feature(const Value& heights) const {
  // M[i, j] = e[(W − 1 − j)·L + (L − 1 − i)]
  const std::size_t length = map_size_[0];
  const std::size_t breadth = map_size_[1];
  const Value order = tabulate(length * breadth, [&](std::size_t n) {
    const std::size_t i = n / breadth;
    const std::size_t j = n % breadth;
    return static_cast<double>((breadth - 1 - j) * length + (length - 1 - i));
  });
  Value x = reshape(take(extero_.scale(heights), order, -1), {heights.dim(0), length, breadth, 1});

  const Scope map = weights_ / "hm_enc";
  const Scope cnn = map / "hm_cnn" / "cnn";
  for (std::size_t i = 0; i + 1 < map_strides_.size(); ++i) {
    x = gelu(conv(cnn / "layers" / std::to_string(i), x, 2, map_strides_[i], Padding::same));
  }
  x = conv(cnn / "output_layer", x, 2, map_strides_.back(), Padding::same);
  const Value along = expand_dims((map / "h_l_conv_enc").read({x.dim(1).fixed(), width(x)}), 1);
  const Value across = (map / "h_w_conv_enc").read({x.dim(2).fixed(), width(x)});
  return mlp(map / "hm_proj", flatten(x + (along + across), 1));
}

Value Encoder::image_features(const Value& images) const {
  // Whole lines of pixels at a time, since three channels would fill no vector.
  const auto in_pixels = [&](const std::array<double, 3>& channels) {
    return tabulate(3 * extero_shape_[2], [&](std::size_t i) { return 255 * channels[i % 3]; });
  };
  const Value pixels = flatten(images, -2);
  const Value lines = has_imagenet_statistics_ ? (pixels - in_pixels({0.485, 0.456, 0.406})) /
                                                     in_pixels({0.229, 0.224, 0.225})
                                               : pixels / 255;
  const Value x = reshape(lines, images.shape());

  const Scope trunks = weights_ / "image_enc" / "trunks";
  if (trunks.count("") == 1) return resnet18(trunks / "0", x);
  Values features;
  for (std::size_t k = 0; k < extero_shape_[0]; ++k) {
    features.push_back(resnet18(trunks / std::to_string(k), slice(x, 1, k, k + 1)));
  }
  return concatenate(features, 1);
}

Value Encoder::camera_latent(Value features, const Value& proprio) const {
  if (norms_features_) {
    const Dims size{width(features)};
    features = graph::layer_norm(features, broadcast_to(scalar(1), size),
                                 broadcast_to(scalar(0), size), 1e-6);
  }
  Values parts{flatten(features, 1), proprio};
  if (has_proprio_first_) std::swap(parts[0], parts[1]);
  return norm(weights_ / "latent_norm",
              mlp(weights_ / "latent_mlp", concatenate(parts, -1), latent_size()));
}

Encoding Encoder::see(const Value& p, const Value& projected, const Value& extero) const {
  if (variant_ == Variant::manipulation) {
    const Value features = image_features(extero);
    return {.latent = camera_latent(features, p), .image_features = features};
  }
  const Value seen =
      variant_ == Variant::blind ? p : concatenate({projected, map_feature(extero)}, -1);
  return {.latent = mlp(weights_ / "latent_mlp", seen, latent_size())};
}

Value Encoder::latent(const Value& proprio, const Value& extero) const {
  const Value p = proprio_.scale(proprio);
  return see(p, mlp(weights_ / "proprio_obs_proj", p, latent_size()), extero).latent;
}

// c[2i] = proj(pᵢ) + τ[i] + κ[0],   c[2i + 1] = proj(aᵢ) + τ[i] + κ[1],   c[2H] = z + τ[H] + κ[2]
Encoding Encoder::encode(const Value& proprio, const Value& actions, const Value& extero) const {
  const std::size_t h = history();
  const std::size_t size = latent_size();
  const auto row = [](const Value& rows, int axis, std::size_t i) {
    return squeeze(slice(rows, axis, i, i + 1), axis);
  };
  const Value p = proprio_.scale(proprio);
  const Value projected = mlp(weights_ / "proprio_obs_proj", p, size);

  Encoding result = see(row(p, 1, h), row(projected, 1, h), extero);
  const Value tau = (weights_ / "temporal_enc").read({h + 1, size});
  const Value kappa = (weights_ / "type_enc").read({3, size});
  const Value observed = slice(projected, 1, 0, h) + (slice(tau, 0, 0, h) + row(kappa, 0, 0));
  const Value acted = mlp(weights_ / "act_proj", actions_.scale(actions), size) +
                      (slice(tau, 0, 0, h) + row(kappa, 0, 1));
  const Value past = reshape(concatenate({observed, acted}, -1), {proprio.dim(0), 2 * h, size});
  const Value present = result.latent + (row(tau, 0, h) + row(kappa, 0, 2));
  result.context = concatenate({past, expand_dims(present, 1)}, 1);
  return result;
}

}  // namespace motoric::models::world_model
