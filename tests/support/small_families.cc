#include "support/tree_file.h"

namespace motoric::test {
namespace {

using Name = const std::string&;

TreeFile brax_ppo() {
  TreeFile tree;
  tree.add("0/mean", {7}).add("0/std", {7}, 0.5, 2);
  tree.add_dense("1/params/hidden_0", 7, 300).add_dense("1/params/hidden_1", 300, 130);
  return tree.add_dense("1/params/hidden_2", 130, 6).add_dense("2/params/hidden_0", 7, 1);
}

TreeFile musclemimic() {
  return TreeFile()
      .add("params/log_std", {3})
      .add("run_stats/RunningMeanStd_0/mean", {7})
      .add("run_stats/RunningMeanStd_0/var", {7}, 0.5, 2);
}

TreeFile mlp_ppo() {
  TreeFile tree = musclemimic();
  tree.add_dense("params/actor/Dense_0", 7, 20).add_norm("params/actor/LayerNorm_0", 20);
  return tree.add_dense("params/actor/Dense_1", 20, 3).add_dense("params/critic/Dense_0", 7, 1);
}

TreeFile residual_ppo() {
  TreeFile tree = musclemimic();
  const std::string block = "params/actor/block0";
  tree.add_dense(block + "_layer0_dense", 7, 20).add_norm(block + "_layer0_ln", 20);
  tree.add_dense(block + "_layer1_dense", 20, 9).add_norm(block + "_layer1_ln", 9);
  tree.add_dense(block + "_proj", 7, 9).add("params/actor/res_gate_0", {1});
  return tree.add_dense("params/actor/output", 9, 3).add_dense("params/critic/output", 7, 1);
}

TreeFile recurrent_ppo() {
  TreeFile tree = musclemimic();
  const std::string cell = "params/actor_rnn/cell/";
  tree.add_dense("params/actor_rnn_input", 7, 11).add_norm("params/actor_rnn_input_ln", 11);
  for (const char* gate : {"ir", "iz", "in"}) tree.add_dense(cell + gate, 11, 70);
  for (const char* gate : {"hr", "hz", "hn"}) tree.add_dense(cell + gate, 70, 70);
  tree.remove(cell + "hr/bias").remove(cell + "hz/bias");
  return tree.add_dense("params/actor_output", 70, 3).add_dense("params/critic_output", 7, 1);
}

// All the transformers are 8 wide, with 2 heads.
void add_attention(TreeFile& tree, Name path) {
  for (const char* name : {"/query", "/key", "/value"}) tree.add_layer(path + name, {8, 2, 4}, 2);
  tree.add_layer(path + "/out", {2, 4, 8});
}

TreeFile distill() {
  TreeFile tree;
  tree.add_dense("teacher/params/Dense_0", 9, 5).add_dense("teacher/params/Dense_1", 5, 5);
  tree.add_dense("teacher/params/Dense_2", 5, 3).add_dense("teacher/params/Dense_3", 5, 1);
  tree.add("teacher/params/log_std", {3}).add_dense("student/params/Dense_0", 6, 2);

  const std::string encoder = "student/params/VisionEncoder_0/";
  const std::string block = encoder + "EncoderBlock_0/";
  tree.add_layer(encoder + "Conv_0", {4, 4, 1, 8}).add_dense(encoder + "Dense_0", 8, 6);
  tree.add(encoder + "cls_token", {1, 1, 8}).add(encoder + "pos_embedding", {1, 5, 8});
  for (Name norm : {encoder + "LayerNorm_0", block + "LayerNorm_0", block + "LayerNorm_1"})
    tree.add_norm(norm, 8);
  add_attention(tree, block + "SelfAttention_0");
  tree.add_dense(block + "MlpBlock_0/Dense_0", 8, 9).add_dense(block + "MlpBlock_0/Dense_1", 9, 8);
  for (const std::size_t i : {0, 1}) {
    const std::string layer = "student/params/PhysicsHead_0/LowRankDense_" + std::to_string(i);
    const std::size_t outputs = i == 0 ? 8 : 2;
    tree.add_dense(layer + "/base", 8, outputs)
        .add(layer + "/lora_A/kernel", {8, 2})
        .add(layer + "/lora_B/kernel", {2, outputs});
  }
  const std::string flow = "student/params/UNet1D_0/";
  tree.add_dense(flow + "Dense_0", 1, 4).add_dense(flow + "Dense_1", 13, 5);
  return tree.add_layer(flow + "Conv_0", {3, 12, 6})
      .add_layer(flow + "Conv_1", {3, 6, 6})
      .add_layer(flow + "Conv_2", {3, 6, 3});
}

void add_scaler(TreeFile& tree, Name signal, std::size_t size) {
  tree.add("scaler/scaler_params/" + signal + "/mean", {size})
      .add("scaler/scaler_params/" + signal + "/std", {size}, 0.5, 2);
}

void add_embedding(TreeFile& tree, Name path, std::size_t inputs) {
  tree.add_dense(path + "/enc/output_layer", inputs, 8).add(path + "/pos_emb", {3, 8});
}

void add_stack(TreeFile& tree, Name name, const std::vector<std::string>& attentions) {
  const std::string layer = name + "/layers/0/";
  for (Name attention : attentions) add_attention(tree, layer + attention);
  for (std::size_t i = 0; i <= attentions.size(); ++i)
    tree.add_norm(layer + "layernorm_" + std::to_string(i + 1), 8);
  tree.add_dense(layer + "dense_proj/layers/0", 8, 5)
      .add_dense(layer + "dense_proj/output_layer", 5, 8);
}

/// With a history of 2 and a horizon of 3, and all but the sensors' encoder.
TreeFile world_model(std::size_t commands, std::size_t latent_inputs) {
  TreeFile tree;
  add_scaler(tree, "proprio_obs", 7);
  add_scaler(tree, "actions", 3);
  tree.add("encoder/temporal_enc", {3, 8}).add("encoder/type_enc", {3, 8});
  tree.add_dense("encoder/proprio_obs_proj/output_layer", 7, 8)
      .add_dense("encoder/act_proj/output_layer", 3, 8);
  tree.add_dense("encoder/latent_mlp/output_layer", latent_inputs, 8)
      .add_dense("policy_dec/output_layer", 8, 3);
  add_embedding(tree, "fut_acts_embed", 3);
  for (const char* name : {"dynamics", "policy"})
    add_stack(tree, name, {"attention_1", "attention_2"});
  for (const std::string name : {"reward", "value"}) {
    add_scaler(tree, name + "s", 1);
    add_embedding(tree, name + "_emb", (name == "reward" ? 11 : 8) + commands);
    add_stack(tree, name, {"attention"});
    tree.add_dense(name + "_dec/output_layer", 8, 1);
  }
  return tree;
}

TreeFile quadruped() {
  TreeFile tree = world_model(2, 16);
  add_scaler(tree, "commands", 2);
  add_scaler(tree, "extero_obs", 12);
  add_embedding(tree, "fut_cmds_embed", 2);
  const std::string map = "encoder/hm_enc/";
  tree.add_layer(map + "hm_cnn/cnn/output_layer", {3, 3, 1, 3})
      .add_dense(map + "hm_proj/output_layer", 12, 8);
  return tree.add(map + "h_l_conv_enc", {2, 3}).add(map + "h_w_conv_enc", {2, 3});
}

TreeFile manipulation() {
  TreeFile tree = world_model(0, 2 * 4 + 7);
  tree.add("policy_query", {3, 8}).add_norm("encoder/latent_norm", 8);
  const std::string trunk = "encoder/image_enc/trunks/0/";
  const auto add_conv = [&](Name conv, Name norm, const Shape& kernel) {
    tree.add_layer(trunk + conv, kernel)
        .remove(trunk + conv + "/bias")
        .add_norm(trunk + norm, kernel[3]);
    tree.add(trunk + norm + "/mean", {kernel[3]}).add(trunk + norm + "/var", {kernel[3]}, 0.5, 2);
  };
  constexpr std::array<std::size_t, 5> widths{32, 32, 4, 4, 4};
  add_conv("conv1", "bn1", {7, 7, 3, widths[0]});
  for (std::size_t i = 0; i < 8; ++i) {
    const std::string block =
        "layer" + std::to_string(i / 2 + 1) + "/" + std::to_string(i % 2) + "/";
    const std::size_t inputs = widths[(i + 1) / 2];
    const std::size_t outputs = widths[i / 2 + 1];
    add_conv(block + "conv1", block + "bn1", {3, 3, inputs, outputs});
    add_conv(block + "conv2", block + "bn2", {3, 3, outputs, outputs});
    if (i > 0 && i % 2 == 0)
      add_conv(block + "downsample_conv", block + "downsample_bn", {1, 1, inputs, outputs});
  }
  return tree;
}

TreeFile foresight() {
  TreeFile tree;
  for (const std::string block :
       {"token_reducer/", "action_encoder/block/", "future_head/block0/", "future_head/block1/"}) {
    const std::string path = "params/" + block;
    for (const char* name : {"attn/w_q", "attn/w_k", "attn/w_v", "attn/w_o", "ff1", "ff2"})
      tree.add_dense(path + name, 8, 8);
    if (block != "token_reducer/") tree.add_norm(path + "norm1", 8).add_norm(path + "norm2", 8);
  }
  tree.add("params/token_reducer/queries", {2, 8})
      .add_norm("params/token_reducer/norm", 8)
      .add_dense("params/token_reducer/kv_proj", 7, 8);
  tree.add_dense("params/action_encoder/in_proj", 3, 8)
      .add_norm("params/action_encoder/in_norm", 8)
      .add_dense("params/action_encoder/out_proj", 16, 2);
  tree.add_dense("params/proprio_encoder/fc1", 7, 2).add_dense("params/proprio_encoder/fc2", 2, 2);
  tree.add_dense("params/time_encoder/fc1", 19, 2).add_dense("params/time_encoder/fc2", 2, 2);
  tree.add_dense("params/future_head/film", 6, 16).add_dense("params/future_head/u_proj", 6, 8);
  return tree.add_dense("params/future_head/mean_head", 8, 8)
      .add_dense("params/future_head/logvar_head", 8, 8);
}

}  // namespace

TreeFile TreeFile::of_family(std::string_view family) {
  const std::map<std::string_view, TreeFile (*)()> makers{
      {"brax_ppo", brax_ppo},           {"mlp_ppo", mlp_ppo},     {"residual_ppo", residual_ppo},
      {"recurrent_ppo", recurrent_ppo}, {"distill", distill},     {"world_model", quadruped},
      {"manipulation", manipulation},   {"foresight", foresight},
  };
  return makers.at(family)();
}

std::map<std::string, std::string> small_settings(std::string_view family) {
  if (family == "distill") return {{"steps", "3"}};
  if (family != "world_model" && family != "manipulation") return {};
  return {
      {"num_samples", "9"},
      {"mixture_coef", "0.4"},
      {"iterations", "2"},
      {"num_elites", "4"},
      family == "world_model" ? std::pair("height_map", "4x3") : std::pair("image_size", "23x24")};
}

}  // namespace motoric::test
