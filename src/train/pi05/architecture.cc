#include "train/pi05/architecture.h"

namespace motoric::train::pi05 {
namespace {

using optim::Blueprint;
using optim::constant;
using optim::lecun_normal;
using optim::normal;

std::size_t read_size(Recipe& recipe, const std::string& key, std::size_t usual) {
  return recipe.count(key, usual, 1, 1 << 16);
}

void require_multiple(const Recipe& recipe, const std::string& key, std::size_t divisor,
                      std::string_view what, std::size_t size) {
  if (size % divisor == 0) return;
  recipe.refuse(key, fmt::format("{} does not divide {}, {}; change either", divisor, what, size));
}

void add_dense(Blueprint& plan, const std::string& path, std::size_t inputs, std::size_t outputs) {
  plan.dense(path, inputs, outputs, lecun_normal(inputs));
}

/// Attention and a feed-forward pair, as the module names them.
void add_attention(Blueprint& plan, const std::string& path, std::size_t width) {
  for (const char* name : {"w_q", "w_k", "w_v", "w_o"})
    add_dense(plan, path + "/attn/" + name, width, width);
  add_dense(plan, path + "/ff1", width, 4 * width);
  add_dense(plan, path + "/ff2", 4 * width, width);
}

void add_block(Blueprint& plan, const std::string& path, std::size_t width) {
  add_attention(plan, path, width);
  plan.layer_norm(path + "/norm1", width);
  plan.layer_norm(path + "/norm2", width);
}

constexpr std::size_t delay_features = 19;

/// Gives no weight to the features t and t², which reach hundreds. Through them, a usual start has
/// s at its bounds, and weighs some errors by e²⁰.
void calm_delay_kernel(std::span<float> values, const Shape& shape, Random& random) {
  optim::lecun_normal(delay_features)(values, shape, random);
  for (const std::size_t row : {0, 2})
    std::ranges::fill(values.subspan(row * shape[1], shape[1]), 0.0F);
}

}  // namespace

PolicyPlan::PolicyPlan(Recipe& recipe)
    : is_pi05_(recipe.flag("model.pi05", true)),
      actions_(read_size(recipe, "model.action_dim", 32)),
      image_side_(recipe.count("model.vision.image_size", 224, 1, 2048)),
      patch_side_(read_size(recipe, "model.vision.patch_size", 14)),
      vision_{read_size(recipe, "model.vision.width", 1152),
              read_size(recipe, "model.vision.mlp_dim", 4304)},
      vision_depth_(recipe.count("model.vision.depth", 27, 1, 256)),
      vision_heads_(read_size(recipe, "model.vision.num_heads", 16)),
      language_{read_size(recipe, "model.language.width", 2048),
                read_size(recipe, "model.language.mlp_dim", 16'384)},
      expert_{read_size(recipe, "model.expert.width", 1024),
              read_size(recipe, "model.expert.mlp_dim", 4096)},
      depth_(recipe.count("model.depth", 18, 1, 256)),
      heads_(recipe.count("model.num_heads", 8, 1, 1024)),
      key_heads_(read_size(recipe, "model.num_kv_heads", 1)),
      head_size_(read_size(recipe, "model.head_dim", 256)) {
  require_multiple(recipe, "model.vision.patch_size", patch_side_, "image_size", image_side_);
  require_multiple(recipe, "model.vision.num_heads", vision_heads_, "the width", vision_.row);
  require_multiple(recipe, "model.num_kv_heads", key_heads_, "num_heads", heads_);
  require_multiple(recipe, "model.head_dim", 2, "head_dim", head_size_);
  require_multiple(recipe, "model.expert.width", 2, "the width", expert_.row);
}

void PolicyPlan::add_siglip(Blueprint& plan) const {
  const std::string root = "params/pi0/PaliGemma/img/";
  const std::string block = root + "Transformer/encoderblock/";
  const std::string attention = block + "MultiHeadDotProductAttention_0/";
  const auto [width, hidden] = vision_;
  const std::size_t across = image_side_ / patch_side_;
  const std::size_t head = width / vision_heads_;
  const auto stacked = [&](const std::string& path, Shape inputs, const Shape& outputs) {
    const std::size_t fan_in = element_count(inputs);
    Shape bias = outputs;
    bias.insert(bias.begin(), vision_depth_);
    inputs.insert(inputs.begin(), vision_depth_);
    inputs.insert(inputs.end(), outputs.begin(), outputs.end());
    plan.add(path + "/kernel", inputs, lecun_normal(fan_in));
    plan.add(path + "/bias", bias, constant(0));
  };

  plan.add(root + "embedding/kernel", {patch_side_, patch_side_, 3, width},
           lecun_normal(patch_side_ * patch_side_ * 3));
  plan.add(root + "embedding/bias", {width}, constant(0));
  plan.add(root + "pos_embedding", {1, across * across, width}, lecun_normal(width));
  for (const char* norm : {"LayerNorm_0", "LayerNorm_1"}) {
    plan.add(block + norm + "/scale", {vision_depth_, width}, constant(1));
    plan.add(block + norm + "/bias", {vision_depth_, width}, constant(0));
  }
  for (const char* name : {"query", "key", "value"})
    stacked(attention + name, {width}, {vision_heads_, head});
  stacked(attention + "out", {vision_heads_, head}, {width});
  stacked(block + "MlpBlock_0/Dense_0", {width}, {hidden});
  stacked(block + "MlpBlock_0/Dense_1", {hidden}, {width});
  plan.layer_norm(root + "Transformer/encoder_norm", width);
  add_dense(plan, root + "head", width, language_.row);
}

void PolicyPlan::add_gemma(Blueprint& plan, const std::string& suffix, Widths widths,
                           bool is_adaptive) const {
  const std::size_t width = widths.row;
  const auto path = [&](std::string_view layer, std::string_view leaf) {
    return fmt::format("params/pi0/PaliGemma/llm/{}{}/{}", layer, suffix, leaf);
  };
  const auto norm = [&](std::string_view layer, const Shape& stack) {
    const auto add = [&](std::string_view leaf, Shape shape) {
      shape.insert(shape.begin(), stack.begin(), stack.end());
      plan.add(path(layer, leaf), shape, constant(0));
    };
    if (!is_adaptive) return add("scale", {width});
    add("Dense_0/kernel", {width, 3 * width});
    add("Dense_0/bias", {3 * width});
  };

  if (key_heads_ == heads_) {
    plan.add(path("layers/attn/qkv_einsum", "w"), {depth_, 3, heads_, width, head_size_},
             lecun_normal(width));
  } else {
    plan.add(path("layers/attn/q_einsum", "w"), {depth_, heads_, width, head_size_},
             lecun_normal(width));
    plan.add(path("layers/attn/kv_einsum", "w"), {depth_, 2, key_heads_, width, head_size_},
             lecun_normal(width));
  }
  plan.add(path("layers/attn/attn_vec_einsum", "w"), {depth_, heads_, head_size_, width},
           lecun_normal(heads_ * head_size_));
  plan.add(path("layers/mlp", "gating_einsum"), {depth_, 2, width, widths.mlp},
           lecun_normal(width));
  plan.add(path("layers/mlp", "linear"), {depth_, widths.mlp, width}, lecun_normal(widths.mlp));
  norm("layers/pre_attention_norm", {depth_});
  norm("layers/pre_ffw_norm", {depth_});
  norm("final_norm", {});
}

Blueprint PolicyPlan::draw_up(std::size_t vocabulary) const {
  const std::string root = "params/pi0/";
  const std::size_t width = expert_.row;
  Blueprint plan;
  add_siglip(plan);
  plan.add(root + "PaliGemma/llm/embedder/input_embedding", {vocabulary, language_.row},
           lecun_normal(language_.row));
  add_gemma(plan, "", language_, false);
  add_gemma(plan, "_1", expert_, is_pi05_);
  add_dense(plan, root + "action_in_proj", actions_, width);
  add_dense(plan, root + "action_out_proj", width, actions_);
  if (is_pi05_) {
    add_dense(plan, root + "time_mlp_in", width, width);
    add_dense(plan, root + "time_mlp_out", width, width);
  } else {
    add_dense(plan, root + "state_proj", actions_, width);
    add_dense(plan, root + "action_time_mlp_in", 2 * width, width);
    add_dense(plan, root + "action_time_mlp_out", width, width);
  }
  return plan;
}

ModulePlan::ModulePlan(Recipe& recipe)
    : recipe_(recipe),
      tokens_(recipe.count("module.num_condition_tokens", 4, 1, 1024)),
      action_width_(read_size(recipe, "module.action_embed_dim", 128)),
      summary_width_(read_size(recipe, "module.gru_hidden_dim", 384)),
      proprio_width_(read_size(recipe, "module.proprio_embed_dim", 128)),
      time_width_(read_size(recipe, "module.time_embed_dim", 128)),
      starts_calm_(recipe.flag("module.calm_start", false)) {
  for (const auto& [name, usual] :
       {std::pair{"num_reducer_heads", 8}, {"num_future_heads", 8}, {"transformer_num_heads", 4}})
    settings_[name] = std::to_string(recipe.count(std::string("module.") + name, usual, 1, 1024));
}

Blueprint ModulePlan::draw_up(std::size_t hidden, std::size_t expert, std::size_t actions) const {
  for (const auto& [name, heads] : settings_) {
    require_multiple(recipe_, "module." + name, std::stoul(heads), "the width",
                     name == "transformer_num_heads" ? action_width_ : expert);
  }
  const std::string root = "params/wm/";
  Blueprint plan;
  const auto dense = [&](const char* path, std::size_t inputs, std::size_t outputs) {
    add_dense(plan, root + path, inputs, outputs);
  };

  plan.add(root + "token_reducer/queries", {tokens_, expert}, normal(0.02));
  if (hidden != expert) dense("token_reducer/kv_proj", hidden, expert);
  add_attention(plan, root + "token_reducer", expert);
  plan.layer_norm(root + "token_reducer/norm", expert);

  dense("action_encoder/in_proj", actions, action_width_);
  plan.layer_norm(root + "action_encoder/in_norm", action_width_);
  add_block(plan, root + "action_encoder/block", action_width_);
  dense("action_encoder/out_proj", 2 * action_width_, summary_width_);
  dense("proprio_encoder/fc1", actions, proprio_width_);
  dense("proprio_encoder/fc2", proprio_width_, proprio_width_);
  plan.dense(root + "time_encoder/fc1", delay_features, time_width_,
             starts_calm_ ? calm_delay_kernel : optim::lecun_normal(delay_features));
  dense("time_encoder/fc2", time_width_, time_width_);

  const std::size_t embeddings = summary_width_ + proprio_width_ + time_width_;
  dense("future_head/film", embeddings, 2 * expert);
  dense("future_head/u_proj", embeddings, expert);
  add_block(plan, root + "future_head/block0", expert);
  add_block(plan, root + "future_head/block1", expert);
  dense("future_head/mean_head", expert, expert);
  plan.dense(root + "future_head/logvar_head", expert, expert,
             starts_calm_ ? optim::constant(0) : optim::lecun_normal(expert));
  return plan;
}

}  // namespace motoric::train::pi05
