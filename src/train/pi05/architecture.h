#pragma once

// The weights of a new policy and a new module, under their paths in a bundle.

#include "optim/initializers.h"
#include "train/recipe.h"

namespace motoric::train::pi05 {

/// The recipe's `model`. Its defaults are the released sizes.
class PolicyPlan {
 public:
  explicit PolicyPlan(Recipe& recipe);

  bool is_pi05() const { return is_pi05_; }
  optim::Blueprint draw_up(std::size_t vocabulary) const;

 private:
  struct Widths {
    std::size_t row;
    std::size_t mlp;
  };

  void add_siglip(optim::Blueprint& plan) const;
  void add_gemma(optim::Blueprint& plan, const std::string& suffix, Widths widths,
                 bool is_adaptive) const;

  bool is_pi05_;
  std::size_t actions_;
  std::size_t image_side_;
  std::size_t patch_side_;
  Widths vision_;
  std::size_t vision_depth_;
  std::size_t vision_heads_;
  Widths language_;
  Widths expert_;
  std::size_t depth_;
  std::size_t heads_;
  std::size_t key_heads_;
  std::size_t head_size_;
};

/// The recipe's `module`, likewise.
class ModulePlan {
 public:
  explicit ModulePlan(Recipe& recipe);

  /// For a policy of these widths.
  optim::Blueprint draw_up(std::size_t hidden, std::size_t expert, std::size_t actions) const;
  /// The counts of heads, by the names of their settings.
  const Overrides& settings() const { return settings_; }

 private:
  const Recipe& recipe_;
  std::size_t tokens_;
  std::size_t action_width_;
  std::size_t summary_width_;  ///< of all the committed actions together
  std::size_t proprio_width_;
  std::size_t time_width_;
  bool starts_calm_;
  Overrides settings_;
};

}  // namespace motoric::train::pi05
