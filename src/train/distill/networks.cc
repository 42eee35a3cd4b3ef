#include "train/distill/networks.h"

#include <algorithm>

#include "train/ppo/ppo.h"
#include "train/run_folder.h"

namespace motoric::train::distill {
namespace {

using optim::Blueprint;
using optim::lecun_normal;

constexpr std::uint64_t max_width = 1 << 16;
constexpr std::uint64_t max_blocks = 256;

Path same_path(const Path& weight) { return weight; }

Recipe::Sizes read_two_layers(Recipe& recipe, const std::string& key) {
  Recipe::Sizes widths = recipe.sizes(key, Recipe::Sizes{256, 256});
  if (widths.size() != 2) recipe.refuse(key, "this network has two hidden layers; give two widths");
  return widths;
}

optim::Initializer scaled(double factor, optim::Initializer initializer) {
  return [factor, draw = std::move(initializer)](std::span<float> values, const Shape& shape,
                                                 Random& random) {
    draw(values, shape, random);
    for (float& value : values) value *= static_cast<float>(factor);
  };
}

/// Flax's default for a layer whose kernel has the axes of `inputs`, and then those of `outputs`.
void add_layer(Blueprint& blueprint, const std::string& path, const Shape& inputs,
               const Shape& outputs) {
  Shape kernel = inputs;
  kernel.insert(kernel.end(), outputs.begin(), outputs.end());
  blueprint.add(path + "/kernel", kernel, lecun_normal(element_count(inputs)));
  blueprint.add(path + "/bias", outputs, optim::constant(0));
}

/// Gives the width of the class token.
std::size_t add_encoder(Blueprint& blueprint, Recipe& recipe, const Shape& image,
                        std::size_t features) {
  const std::size_t side = std::min(image[0], image[1]);
  const std::size_t patch = recipe.count("vit_patch_size", std::min<std::size_t>(8, side), 1, side);
  const std::size_t width = recipe.count("vit_width", 128, 1, max_width);
  const std::size_t heads = recipe.count("vit_num_heads", 4, 1, max_width);
  const std::size_t hidden = recipe.count("vit_mlp_dim", 256, 1, max_width);
  const std::size_t blocks = recipe.count("vit_num_layers", 2, 1, max_blocks);
  if (width % heads != 0) {
    recipe.refuse(recipe.is_given("vit_num_heads") ? "vit_num_heads" : "vit_width",
                  fmt::format("{} heads cannot share a vit_width of {}; give a multiple of them",
                              heads, width));
  }

  const std::string encoder = "student/params/VisionEncoder_0";
  const std::size_t tokens = 1 + (image[0] / patch) * (image[1] / patch);
  add_layer(blueprint, encoder + "/Conv_0", {patch, patch, image[2]}, {width});
  blueprint.add(encoder + "/cls_token", {1, 1, width}, optim::constant(0));
  blueprint.add(encoder + "/pos_embedding", {1, tokens, width}, optim::normal(0.02));
  for (std::size_t i = 0; i < blocks; ++i) {
    const std::string block = fmt::format("{}/EncoderBlock_{}", encoder, i);
    blueprint.layer_norm(block + "/LayerNorm_0", width);
    for (const char* name : {"query", "key", "value"})
      add_layer(blueprint, block + "/SelfAttention_0/" + name, {width}, {heads, width / heads});
    add_layer(blueprint, block + "/SelfAttention_0/out", {heads, width / heads}, {width});
    blueprint.layer_norm(block + "/LayerNorm_1", width);
    add_layer(blueprint, block + "/MlpBlock_0/Dense_0", {width}, {hidden});
    add_layer(blueprint, block + "/MlpBlock_0/Dense_1", {hidden}, {width});
  }
  blueprint.layer_norm(encoder + "/LayerNorm_0", width);
  add_layer(blueprint, encoder + "/Dense_0", {width}, {features});
  return width;
}

void add_physics_head(Blueprint& blueprint, Recipe& recipe, std::size_t width,
                      std::size_t privileged) {
  const Shape sizes{width, recipe.count("physics_hidden_dim", 128, 1, max_width), privileged};
  const std::size_t rank = recipe.count("lora_rank", 8, 1, max_width);
  for (std::size_t i = 0; i < 2; ++i) {
    const std::string layer = fmt::format("student/params/PhysicsHead_0/LowRankDense_{}", i);
    add_layer(blueprint, layer + "/base", {sizes[i]}, {sizes[i + 1]});
    blueprint.add(layer + "/lora_A/kernel", {sizes[i], rank}, lecun_normal(sizes[i]));
    blueprint.add(layer + "/lora_B/kernel", {rank, sizes[i + 1]}, optim::constant(0));
  }
}

void add_flow(Blueprint& blueprint, Recipe& recipe, const Spaces& spaces, std::size_t features) {
  constexpr std::size_t window = 3;
  const std::size_t time = recipe.count("time_embed_dim", 128, 1, max_width);
  const std::size_t condition = recipe.count("condition_embed_dim", 128, 1, max_width);
  const Recipe::Sizes hidden = read_two_layers(recipe, "flow_hidden_layers");
  const std::string flow = "student/params/UNet1D_0";
  add_layer(blueprint, flow + "/Dense_0", {1}, {time});
  add_layer(blueprint, flow + "/Dense_1", {spaces.proprio + features}, {condition});
  add_layer(blueprint, flow + "/Conv_0", {window, spaces.actions + time + condition}, {hidden[0]});
  add_layer(blueprint, flow + "/Conv_1", {window, hidden[0]}, {hidden[1]});
  add_layer(blueprint, flow + "/Conv_2", {window, hidden[1]}, {spaces.actions});
}

}  // namespace

void check_teacher_fits(const Context& context, const Spaces& spaces) {
  const std::string place = context.start->location().string();
  if (ppo::arrays_under(*context.start, "teacher").empty())
    fail("{}: holds no teacher; give --from a run of the stage teacher", place);
  const models::Model model = models::describe(*context.start, {}).value();
  const models::Entry& teacher = model.entry("teacher");
  const std::size_t proprio = teacher.inputs[0].shape.back().size;
  const std::size_t privileged = teacher.inputs[1].shape.back().size;
  const std::size_t actions = teacher.outputs[0].shape.back().size;
  if (proprio == spaces.proprio && privileged == spaces.privileged && actions == spaces.actions)
    return;
  fail(
      "{}: its teacher reads {} observed and {} privileged values and gives {} actions, but the "
      "task has {}, {} and {}; use the task that it learned",
      place, proprio, privileged, actions, spaces.proprio, spaces.privileged, spaces.actions);
}

const Recipe::Names& teacher_keys() {
  static const Recipe::Names keys{"teacher_hidden_layers"};
  return keys;
}

const Recipe::Names& student_keys() {
  static const Recipe::Names keys{"vit_patch_size",      "vit_width",         "vit_num_heads",
                                  "vit_mlp_dim",         "vit_num_layers",    "vision_feat_dim",
                                  "physics_hidden_dim",  "lora_rank",         "time_embed_dim",
                                  "condition_embed_dim", "flow_hidden_layers"};
  return keys;
}

Blueprint design_teacher(Recipe& recipe, const Spaces& spaces) {
  const Recipe::Sizes hidden = read_two_layers(recipe, "teacher_hidden_layers");
  const auto head = [&](const char* key) {
    return scaled(recipe.number(key, 1, 0, huge), lecun_normal(hidden[1]));
  };
  Blueprint blueprint;
  add_layer(blueprint, "teacher/params/Dense_0", {spaces.proprio + spaces.privileged}, {hidden[0]});
  add_layer(blueprint, "teacher/params/Dense_1", {hidden[0]}, {hidden[1]});
  blueprint.dense("teacher/params/Dense_2", hidden[1], spaces.actions, head("mean_init_scale"));
  blueprint.dense("teacher/params/Dense_3", hidden[1], 1, head("value_init_scale"));
  blueprint.add("teacher/params/log_std", {spaces.actions}, optim::constant(0));
  return blueprint;
}

Blueprint design_student(Recipe& recipe, const Spaces& spaces) {
  Blueprint blueprint;
  const std::size_t features = recipe.count("vision_feat_dim", 256, 1, max_width);
  const std::size_t width = add_encoder(blueprint, recipe, spaces.image, features);
  add_layer(blueprint, "student/params/Dense_0", {features}, {spaces.privileged});
  add_physics_head(blueprint, recipe, width, spaces.privileged);
  add_flow(blueprint, recipe, spaces, features);
  return blueprint;
}

optim::Variables load_network(const Checkpoint& checkpoint, std::string_view network) {
  optim::Variables weights(ppo::arrays_under(checkpoint, network));
  optim::LiveTree tree;
  weights.describe(tree);
  tree.restore(checkpoint);
  return weights;
}

void load_optimizer(const Context& context, const optim::Variables& weights,
                    optim::Optimizer& optimizer) {
  const std::optional<Checkpoint> resume =
      context.resumed ? context.resumed : open_resume_item(step_folder(*context.start));
  const std::string first = "/mu/" + join_path(weights.leaves().front().path);
  const auto is_first = [&](const Leaf& leaf) { return join_path(leaf.path).ends_with(first); };
  const bool is_restored = resume && std::ranges::any_of(resume->leaves(), is_first) &&
                           optimizer.restore(*resume, same_path);
  if (context.resumed && !is_restored) {
    fail("{}: has lost the optimiser's state; to train on, give --from {} and another --out",
         resume->location().string(), context.out.string());
  }
  if (!context.resumed) optimizer.restart_schedule();
  if (is_restored) return;
  print_note(fmt::format("{}: holds no optimiser state for the {}, so the optimiser starts afresh",
                         context.start->location().string(),
                         weights.leaves().front().path.front().name));
}

void describe_optimizer(optim::LiveTree& resume, optim::Optimizer& optimizer) {
  optimizer.describe(resume, same_path);
}

}  // namespace motoric::train::distill
