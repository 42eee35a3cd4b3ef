#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "graph/graph.h"
#include "nn/stored_weight.h"

namespace motoric::nn {

class Scope;
struct Training;

/// A checkpoint's tree as a model reads it. It notes which leaves the model has explained, so that
/// none is left out in silence. No array is read until a graph that needs it is compiled.
/// Where every path ends in the key "value", as an NNX state's do, that key is left out.
class Weights {
 public:
  /// With `training`, which must outlive this, layers act as they do while they learn.
  explicit Weights(Checkpoint checkpoint, Training* training = nullptr);
  Weights(const Weights&) = delete;
  Weights& operator=(const Weights&) = delete;
  ~Weights();

  Scope root();

  /// Throws, and names them, if there are leaves that were neither read nor skipped.
  void refuse_unexplained(std::string_view family) const;

 private:
  friend class Scope;
  struct Branch;

  Checkpoint checkpoint_;
  std::unique_ptr<Branch> root_;
  Training* training_;
};

/// A place in the tree, which need not exist: `params / "Dense_0" / "kernel"`.
class Scope {
 public:
  Scope operator/(std::string_view key) const;
  /// Where the arrays here and below are stacks of `count` along their first axis, as a scanned
  /// layer's are: one of each. Only that much of an array is ever in memory.
  Scope part(std::size_t index, std::size_t count) const;

  const std::string& path() const { return path_; }
  bool exists() const { return branch_ != nullptr; }
  bool has(std::string_view key) const { return (*this / key).exists(); }
  /// Whether there are floats here, with this many axes.
  bool is_array(std::size_t rank) const;
  /// The children's names, with numbers in order.
  std::vector<std::string> keys() const;
  /// One more than the greatest n for which a child is named <prefix>n or <prefix>n_…. A gap in the
  /// numbers therefore shows as a missing weight.
  std::size_t count(std::string_view prefix) const;

  /// Whether any key below, at any depth, holds this text.
  bool mentions(std::string_view text) const;

  /// Of the array here, which must have this rank.
  Shape shape(std::size_t rank) const;
  /// The array here as float32, which must have this shape.
  graph::Value read(const Shape& expected, Domain domain = Domain::any) const;
  /// The same, in whatever shape of this rank it has.
  graph::Value read_any(std::size_t rank) const { return read(shape(rank)); }
  /// Declares that inference does not need what is here or below, if there is anything.
  void skip() const;

  /// Null for inference.
  Training* training() const { return weights_->training_; }

  /// Throws "checkpoint: path problem".
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  friend class Weights;
  Scope(Weights* weights, Weights::Branch* branch, std::string path)
      : weights_(weights), branch_(branch), path_(std::move(path)) {}

  const Leaf& array() const;

  Weights* weights_;
  Weights::Branch* branch_;
  std::string path_;
  Shape stack_;           ///< the leading axes that `part` has taken
  std::size_t part_ = 0;  ///< counts through those
};

/// "Dense_" and 3 give "Dense_3".
std::string numbered(std::string_view prefix, std::size_t number, std::string_view suffix = "");

}  // namespace motoric::nn
