#include "support/tree_file.h"

#include <cmath>

#include "core/random.h"

namespace motoric::test {
namespace {

/// A msgpack type byte with a 32-bit length or value.
void put(std::string& out, char type, std::size_t number) {
  out += type;
  for (int shift = 24; shift >= 0; shift -= 8) out += static_cast<char>(number >> shift);
}

void put_text(std::string& out, std::string_view text) {
  put(out, '\xdb', text.size());
  out += text;
}

void add_musclemimic_head(TreeFile& tree) {
  tree.add("params/log_std", {3})
      .add("run_stats/RunningMeanStd_0/mean", {7})
      .add("run_stats/RunningMeanStd_0/var", {7}, 0.5, 2);
}

}  // namespace

TreeFile& TreeFile::add(const std::string& path, const Shape& shape, double low, double high) {
  Random random(weights_.size());
  std::vector<float> values(element_count(shape));
  for (float& value : values)
    value = static_cast<float>(low == high ? low : random.uniform(low, high));
  weights_[path] = {shape, values};
  return *this;
}

TreeFile& TreeFile::add_dense(const std::string& path, std::size_t inputs, std::size_t outputs) {
  const double bound = std::sqrt(3.0 / static_cast<double>(inputs));
  return add(path + "/kernel", {inputs, outputs}, -bound, bound).add(path + "/bias", {outputs});
}

TreeFile& TreeFile::add_norm(const std::string& path, std::size_t size) {
  return add(path + "/scale", {size}, 0.5, 1.5).add(path + "/bias", {size});
}

TreeFile& TreeFile::remove(const std::string& prefix) {
  std::erase_if(weights_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  return *this;
}

void TreeFile::pack(const Weights& weights, std::string& out) {
  if (const auto leaf = weights.find(""); leaf != weights.end()) {
    const auto& [shape, values] = leaf->second;
    std::string array = "\x93";
    put(array, '\xdd', shape.size());
    for (const std::size_t size : shape) put(array, '\xce', size);
    put_text(array, "float32");
    put(array, '\xc6', values.size() * sizeof(float));
    array.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    put(out, '\xc9', array.size());
    out += '\x01' + array;
    return;
  }
  std::map<std::string, Weights> children;
  for (const auto& [path, weight] : weights) {
    const std::size_t slash = path.find('/');
    children[path.substr(0, slash)][slash == std::string::npos ? "" : path.substr(slash + 1)] =
        weight;
  }
  put(out, '\xdf', children.size());
  for (const auto& [key, child] : children) {
    put_text(out, key);
    pack(child, out);
  }
}

std::filesystem::path TreeFile::save() const {
  std::string bytes;
  pack(weights_, bytes);
  return folder_->write("tree.msgpack", bytes);
}

TreeFile TreeFile::of_family(std::string_view family) {
  TreeFile tree;
  if (family == "brax_ppo") {
    tree.add("0/mean", {7}).add("0/std", {7}, 0.5, 2);
    tree.add_dense("1/params/hidden_0", 7, 300).add_dense("1/params/hidden_1", 300, 130);
    tree.add_dense("1/params/hidden_2", 130, 6).add_dense("2/params/hidden_0", 7, 1);
    return tree;
  }
  add_musclemimic_head(tree);
  if (family == "mlp_ppo") {
    tree.add_dense("params/actor/Dense_0", 7, 20).add_norm("params/actor/LayerNorm_0", 20);
    tree.add_dense("params/actor/Dense_1", 20, 3).add_dense("params/critic/Dense_0", 7, 1);
  } else if (family == "residual_ppo") {
    const std::string block = "params/actor/block0";
    tree.add_dense(block + "_layer0_dense", 7, 20).add_norm(block + "_layer0_ln", 20);
    tree.add_dense(block + "_layer1_dense", 20, 9).add_norm(block + "_layer1_ln", 9);
    tree.add_dense(block + "_proj", 7, 9).add("params/actor/res_gate_0", {1});
    tree.add_dense("params/actor/output", 9, 3).add_dense("params/critic/output", 7, 1);
  } else {
    const std::string cell = "params/actor_rnn/cell/";
    tree.add_dense("params/actor_rnn_input", 7, 11).add_norm("params/actor_rnn_input_ln", 11);
    for (const char* gate : {"ir", "iz", "in"}) tree.add_dense(cell + gate, 11, 70);
    for (const char* gate : {"hr", "hz", "hn"}) tree.add_dense(cell + gate, 70, 70);
    tree.remove(cell + "hr/bias").remove(cell + "hz/bias");
    tree.add_dense("params/actor_output", 70, 3).add_dense("params/critic_output", 7, 1);
  }
  return tree;
}

}  // namespace motoric::test
