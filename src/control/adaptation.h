#pragma once

#include "models/model.h"
#include "nn/weights.h"
#include "optim/optimizer.h"
#include "optim/routine.h"

namespace motoric {

class Random;

/// Fits a distilled student's estimate of the physics to measurements, by Adam on
///
///     mean (physics − measured)² + lora_l2 · Σ (the four LoRA kernels)²
///
/// Nothing else changes, so each image goes through the encoder once, and its class token is kept.
class Adaptation {
 public:
  struct Settings {
    double learning_rate;
    double lora_l2;
    std::size_t batch_size;
  };

  /// The latest `capacity` class tokens, each with its measurement.
  class Samples {
   public:
    Samples(const Adaptation& adaptation, std::size_t capacity);

    std::size_t size() const { return std::min<std::uint64_t>(added_, capacity_); }
    void describe(optim::LiveTree& tree);

   private:
    friend class Adaptation;

    std::size_t capacity_;
    std::uint64_t added_ = 0;
    std::vector<float> tokens_;
    std::vector<float> measured_;
  };

  /// Before a step.
  struct Losses {
    double total;
    double physics;  ///< the first term
  };

  /// The input by which a policy from `compile` takes the kernels.
  static constexpr std::string_view kernels_input = "lora_kernels";

  /// `model` describes `checkpoint`. Throws Error if that holds no student.
  Adaptation(const Checkpoint& checkpoint, const models::Model& model, const Settings& settings,
             kernels::Team& team);

  std::size_t image_size() const { return encoder_.input("depth").size(); }
  std::size_t token_size() const { return encoder_.output("token").size(); }
  std::size_t measured_size() const { return loss_.input("measured").size() / batch_size_; }

  /// Throws Error if the encoder overflows.
  void add(Samples& samples, std::span<const float> depth, std::span<const float> measured);
  /// One step, on all the samples if they fit in a batch, and else on a draw from them. Throws
  /// Error, with the kernels as they were, if the gradient is not finite.
  Losses step(const Samples& samples, Random& random);
  /// The mean of (physics − measured)² over all the samples.
  double error(const Samples& samples);

  const optim::Variables& kernels() const { return kernels_; }
  optim::Optimizer& optimizer() { return optimizer_; }

  /// One of the model's entries, which takes `kernels().all()` as one more input. Throws Error if
  /// the kernels have no effect on it.
  Policy compile(const models::Model& model, const std::string& entry) const;
  /// All of a checkpoint's leaves as they are, but for the kernels, which come from a copy of
  /// `kernels().all()`.
  OutputTree merge(const Checkpoint& checkpoint, std::span<const float> values) const;

 private:
  std::size_t offset_of(std::size_t kernel) const {
    return kernels_[kernel].data() - kernels_.all().data();
  }
  /// Runs the loss on these rows of the samples, which must fit in a batch.
  Losses run(const Samples& samples, std::span<const std::size_t> rows);

  std::string place_;
  std::size_t batch_size_;
  nn::Weights weights_;
  optim::Variables kernels_;
  optim::Variables gradient_;
  optim::Routine encoder_;
  optim::Routine loss_;
  optim::Optimizer optimizer_;
};

}  // namespace motoric
