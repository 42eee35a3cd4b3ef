#pragma once

#include <map>
#include <string>

#include "support/support.h"

#include "core/array.h"

namespace motoric::test {

/// Random weights, saved as Flax's msgpack: the simplest checkpoint that a policy opens.
class TreeFile {
 public:
  /// Adds an array, with values in [low, high), at a path such as "params/log_std".
  TreeFile& add(const std::string& path, const Shape& shape, double low = -0.5, double high = 0.5);
  TreeFile& add_dense(const std::string& path, std::size_t inputs, std::size_t outputs);
  /// A kernel of any rank, scaled by its inputs, and a bias of the last `bias_rank` axes.
  TreeFile& add_layer(const std::string& path, const Shape& kernel, std::size_t bias_rank = 1);
  TreeFile& add_norm(const std::string& path, std::size_t size);
  /// Removes all whose paths start so.
  TreeFile& remove(const std::string& prefix);

  std::filesystem::path save() const;

  /// A small network of a family, with 7 observations and 3 actions. "manipulation" is the world
  /// model
  /// with cameras.
  static TreeFile of_family(std::string_view family);

 private:
  struct Weight {
    Shape shape;
    std::vector<float> values;
  };
  using Weights = std::map<std::string, Weight>;
  static void pack(const Weights& weights, std::string& out);

  Weights weights_;
  std::shared_ptr<ScratchFolder> folder_ = std::make_shared<ScratchFolder>();
};

/// Settings that suit `TreeFile::of_family`, and keep a step short.
std::map<std::string, std::string> small_settings(std::string_view family);

}  // namespace motoric::test
