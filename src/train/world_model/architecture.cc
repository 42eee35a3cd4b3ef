#include "train/world_model/architecture.h"

#include <algorithm>

#include "core/text.h"
#include "kernels/split.h"

namespace motoric::train::world_model {
namespace {

constexpr std::size_t max_length = 1000;
constexpr std::size_t max_width = 4096;
constexpr std::size_t max_layers = 64;
constexpr std::size_t max_factor = 16;
constexpr double table_deviation = 0.02;

}  // namespace

Architecture::Architecture(Recipe& recipe)
    : history_(recipe.count("model.dataset.history_length", 25, 1, max_length)),
      horizon_(recipe.count("model.dataset.prediction_length", 25, 1, max_length)),
      width_(recipe.count("model.latent_dim", 64, 1, max_width)) {
  const auto factor = [&](const std::string& group, std::size_t usual) {
    return width_ *
           recipe.count("model." + group + ".mlp_hidden_size_factor", usual, 1, max_factor);
  };
  const auto hidden = [&](const std::string& group, const std::string& key, std::size_t usual) {
    return Widths(recipe.count("model." + group + "." + key, usual, 0, max_layers),
                  factor(group, 2));
  };
  const auto add_stack = [&](const std::string& name, std::size_t layers, std::size_t heads,
                             bool is_causal) {
    const std::string group = "model." + name + ".attention.";
    const Stack& stack =
        stacks_.emplace_back(Stack{name,
                                   recipe.count(group + "layers", layers, 1, max_layers),
                                   recipe.count(group + "heads", heads, 1, max_width),
                                   {factor(name + ".attention", 4)}});
    if (width_ % stack.heads != 0) {
      recipe.refuse(
          group + "heads",
          fmt::format("{} heads cannot share out a latent_dim of {}; give a divisor of it",
                      stack.heads, width_));
    }
    // In the original's files null is no mask, and not the default.
    const bool is_null = std::ranges::any_of(recipe.keys().given(), [&](const YamlNode& node) {
      return node.key == group + "mask" && node.kind == YamlNode::Kind::null;
    });
    recipe.word(group + "mask", is_causal && !is_null ? "causal" : "none", {"causal", "none"});
  };
  add_stack("dynamics", 2, 8, true);
  add_stack("policy", 4, 8, true);
  add_stack("reward", 1, 4, false);
  add_stack("value", 1, 4, false);

  const std::string cnn = "model.encoder.extero_obs.height_cnn.";
  hidden_ = {
      {"encoder/proprio_obs_proj", hidden("encoder", "proprio_obs_layers", 2)},
      {"encoder/act_proj", hidden("encoder", "action_layers", 0)},
      {"encoder/latent_mlp", hidden("encoder", "latent_layers", 2)},
      {"encoder/hm_enc/hm_proj", recipe.sizes(cnn + "projection_hidden_dims", Widths{192, 128})},
      {"fut_acts_embed/enc", hidden("embedding", "future_acts_layers", 0)},
      {"fut_cmds_embed/enc", hidden("embedding", "future_cmds_layers", 0)},
      {"reward_emb/enc", hidden("embedding", "reward_layers", 0)},
      {"value_emb/enc", hidden("embedding", "value_layers", 0)},
      {"policy_dec", hidden("policy.decoder", "layers", 0)},
      {"reward_dec", hidden("reward.decoder", "layers", 0)},
      {"value_dec", hidden("value.decoder", "layers", 0)}};

  map_features_ = recipe.sizes(cnn + "features", Widths{8, 16, 32});
  map_strides_ = recipe.sizes(cnn + "strides", Widths(map_features_.size(), 2));
  map_kernel_ = recipe.count(cnn + "kernel_size", 3, 1, 15);
  if (map_features_.empty()) recipe.refuse(cnn + "features", "is empty; give one width or more");
  if (map_strides_.size() != map_features_.size())
    recipe.refuse(cnn + "strides",
                  fmt::format("give one for each of the {} features", map_features_.size()));

  trunk_widths_ = recipe.sizes("model.encoder.trunk.widths", Widths{64, 128, 256, 512});
  if (trunk_widths_.size() != 4)
    recipe.refuse("model.encoder.trunk.widths", "ResNet-18 has four stages; give four widths");
  shares_trunk_ = recipe.flag("model.encoder.trunk.shared", true);
}

class Architecture::Draughtsman {
 public:
  Draughtsman(const Architecture& sizes, const data::Columns& columns)
      : sizes_(sizes), columns_(columns), width_(sizes.width_) {}

  optim::Blueprint draw() && {
    const std::size_t a = columns_.actions;
    const std::size_t g = columns_.commands;
    encoder();
    for (const Stack& each : sizes_.stacks_) stack(each);
    embedding("fut_acts_embed", a);
    embedding("reward_emb", width_ + a + g);
    embedding("value_emb", width_ + g);
    if (g > 0) {
      embedding("fut_cmds_embed", g);
    } else {
      table("policy_query", sizes_.horizon_, width_);
    }
    mlp("policy_dec", width_, a);
    mlp("reward_dec", width_, 1);
    mlp("value_dec", width_, 1);
    return std::move(blueprint_);
  }

 private:
  void table(const std::string& path, std::size_t rows, std::size_t columns) {
    blueprint_.add(path, {rows, columns}, optim::normal(table_deviation));
  }

  void mlp(const std::string& path, std::size_t inputs, const Widths& hidden, std::size_t outputs) {
    for (std::size_t i = 0; i < hidden.size(); inputs = hidden[i++])
      blueprint_.dense(fmt::format("{}/layers/{}", path, i), inputs, hidden[i],
                       optim::lecun_normal(inputs));
    blueprint_.dense(path + "/output_layer", inputs, outputs, optim::lecun_normal(inputs));
  }

  void mlp(const std::string& path, std::size_t inputs, std::size_t outputs) {
    mlp(path, inputs, sizes_.hidden_.at(path), outputs);
  }

  void embedding(const std::string& path, std::size_t inputs) {
    mlp(path + "/enc", inputs, width_);
    blueprint_.add(path + "/pos_emb", {sizes_.horizon_, width_}, optim::normal(1));
  }

  void attention(const std::string& path, std::size_t heads) {
    const std::size_t size = width_ / heads;
    for (const char* name : {"/query", "/key", "/value"}) {
      blueprint_.add(path + name + "/kernel", {width_, heads, size}, optim::lecun_normal(width_));
      blueprint_.add(path + name + "/bias", {heads, size}, optim::constant(0));
    }
    blueprint_.add(path + "/out/kernel", {heads, size, width_}, optim::lecun_normal(width_));
    blueprint_.add(path + "/out/bias", {width_}, optim::constant(0));
  }

  void stack(const Stack& stack) {
    const bool has_context = stack.name == "dynamics" || stack.name == "policy";
    for (std::size_t i = 0; i < stack.layers; ++i) {
      const std::string layer = fmt::format("{}/layers/{}/", stack.name, i);
      attention(layer + (has_context ? "attention_1" : "attention"), stack.heads);
      if (has_context) attention(layer + "attention_2", stack.heads);
      mlp(layer + "dense_proj", width_, stack.hidden, width_);
      for (int norm = 1; norm <= (has_context ? 3 : 2); ++norm)
        blueprint_.layer_norm(fmt::format("{}layernorm_{}", layer, norm), width_);
    }
  }

  void kernel(const std::string& path, std::size_t size, std::size_t inputs, std::size_t outputs) {
    blueprint_.add(path + "/kernel", {size, size, inputs, outputs},
                   optim::lecun_normal(size * size * inputs));
  }

  void map_encoder(Shape map) {
    const std::size_t layers = sizes_.map_features_.size();
    std::size_t channels = 1;
    for (std::size_t i = 0; i < layers; channels = sizes_.map_features_[i++]) {
      const std::string path = "encoder/hm_enc/hm_cnn/cnn/" +
                               (i + 1 < layers ? fmt::format("layers/{}", i) : "output_layer");
      kernel(path, sizes_.map_kernel_, channels, sizes_.map_features_[i]);
      blueprint_.add(path + "/bias", {sizes_.map_features_[i]}, optim::constant(0));
      for (std::size_t& length : map) length = kernels::divide_up(length, sizes_.map_strides_[i]);
    }
    table("encoder/hm_enc/h_l_conv_enc", map[0], channels);
    table("encoder/hm_enc/h_w_conv_enc", map[1], channels);
    mlp("encoder/hm_enc/hm_proj", map[0] * map[1] * channels, width_);
  }

  void resnet18(const std::string& trunk) {
    const auto normed_conv = [&](const std::string& conv, const std::string& norm, std::size_t size,
                                 std::size_t inputs, std::size_t outputs) {
      kernel(conv, size, inputs, outputs);
      blueprint_.layer_norm(norm, outputs);
      blueprint_.add(norm + "/mean", {outputs}, optim::constant(0));
      blueprint_.add(norm + "/var", {outputs}, optim::constant(1));
    };
    std::size_t channels = sizes_.trunk_widths_[0];
    normed_conv(trunk + "/conv1", trunk + "/bn1", 7, 3, channels);
    for (std::size_t i = 0; i < 8; channels = sizes_.trunk_widths_[i++ / 2]) {
      const std::size_t outputs = sizes_.trunk_widths_[i / 2];
      const std::string block = fmt::format("{}/layer{}/{}/", trunk, i / 2 + 1, i % 2);
      normed_conv(block + "conv1", block + "bn1", 3, channels, outputs);
      normed_conv(block + "conv2", block + "bn2", 3, outputs, outputs);
      if (i > 0 && i % 2 == 0)
        normed_conv(block + "downsample_conv", block + "downsample_bn", 1, channels, outputs);
    }
  }

  void encoder() {
    std::size_t seen = columns_.proprio_size();
    if (!columns_.images.empty()) {
      const std::size_t cameras = columns_.images[0];
      for (std::size_t k = 0; k < (sizes_.shares_trunk_ ? 1 : cameras); ++k)
        resnet18(fmt::format("encoder/image_enc/trunks/{}", k));
      blueprint_.layer_norm("encoder/latent_norm", width_);
      seen += cameras * sizes_.trunk_widths_.back();
    } else if (!columns_.extero.empty()) {
      map_encoder(columns_.extero[0].shape);
      seen = 2 * width_;
    }
    mlp("encoder/proprio_obs_proj", columns_.proprio_size(), width_);
    mlp("encoder/act_proj", columns_.actions, width_);
    mlp("encoder/latent_mlp", seen, width_);
    table("encoder/temporal_enc", sizes_.history_ + 1, width_);
    table("encoder/type_enc", 3, width_);
  }

  const Architecture& sizes_;
  const data::Columns& columns_;
  std::size_t width_;
  optim::Blueprint blueprint_;
};

optim::Blueprint Architecture::draw_up(const data::Columns& columns) const {
  return Draughtsman(*this, columns).draw();
}

}  // namespace motoric::train::world_model
