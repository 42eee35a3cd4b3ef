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
  return add_layer(path, {inputs, outputs});
}

TreeFile& TreeFile::add_layer(const std::string& path, const Shape& kernel, std::size_t bias_rank) {
  const auto split = kernel.end() - static_cast<std::ptrdiff_t>(bias_rank);
  const double bound = std::sqrt(3.0 / static_cast<double>(element_count({kernel.begin(), split})));
  return add(path + "/kernel", kernel, -bound, bound).add(path + "/bias", {split, kernel.end()});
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

}  // namespace motoric::test
