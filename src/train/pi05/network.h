#pragma once

#include "nn/training.h"
#include "nn/weights.h"
#include "optim/initializers.h"
#include "train/pi05/stages.h"

namespace motoric::train::pi05 {

/// A policy or a module: where its weights lie, or else how to draw them.
struct Origin {
  Checkpoint tree;
  std::string root;  ///< the path in the tree
  std::optional<optim::Blueprint> blueprint;

  /// `place` names it in errors.
  static Origin drawn(optim::Blueprint blueprint, const std::filesystem::path& place);
};

/// A policy and its module, either of which may be absent. Only the weights that are new, or that a
/// stage trains, are in memory; the rest stay in their checkpoint, at its precision.
class Network {
 public:
  Network(std::optional<Origin> policy, std::optional<Origin> module,
          std::span<const Stage> stages);
  /// Allocates those weights, and gives them their first values.
  void load(std::uint64_t seed, kernels::Team& team);
  /// From the item `params` of a step that was saved earlier.
  void restore(const Checkpoint& saved) const;

  const std::vector<Leaf>& held_leaves() const { return held_leaves_; }
  const optim::Variables& held() const { return held_; }
  std::vector<Leaf> trained_in(const Stage& stage) const;
  std::size_t parameter_count() const;
  /// A held weight's path in a bundle, from "pi0" or "wm" on.
  const Path& name_of(const Path& held) const { return names_.at(join_path(held)); }

  /// Where each part's weights are read, for as long as this lives.
  class Scopes {
   public:
    explicit Scopes(const Network& network);
    nn::Scope policy() { return open(network_.policy_, policy_); }
    nn::Scope module() { return open(network_.module_, module_); }

   private:
    nn::Scope open(const std::optional<Origin>& origin, std::optional<nn::Weights>& weights);

    const Network& network_;
    nn::Training training_;
    std::optional<nn::Weights> policy_;
    std::optional<nn::Weights> module_;
  };

  /// Makes the module predict zeros.
  void blank_module() const;

  /// openpi's tree for a policy alone, or else Jetson-PI's bundle. It reads the weights in place.
  OutputTree output() const;
  /// The tree of Jetson-PI's released module; empty if there is none.
  OutputTree output_module() const;

 private:
  struct Entry {
    const Origin* origin;
    const Leaf* leaf;
    Path name;
  };

  void list(const Origin& origin, const std::string& part);
  Path saved_path(const Path& name) const;
  OutputLeaf output_leaf(const Entry& entry, Path path) const;

  std::optional<Origin> policy_;
  std::optional<Origin> module_;
  std::vector<Entry> entries_;
  std::vector<Leaf> held_leaves_;
  std::map<std::string, Path> names_;  ///< of those
  optim::Variables held_;
};

}  // namespace motoric::train::pi05
