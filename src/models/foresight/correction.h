#pragma once

#include "models/family.h"
#include "models/foresight/module.h"
#include "models/saved_config.h"

namespace motoric::models::foresight {

/// The module with its settings, as a part of entries: its own, or a policy's.
class Correction {
 public:
  Correction(nn::Scope params, Settings& settings, SavedConfig record, Model& model)
      : params_(std::move(params)),
        settings_(settings),
        record_(std::move(record)),
        model_(model) {}

  /// Throws unless it was made for a policy of these widths.
  void expect_sizes(std::size_t hidden, std::size_t expert, std::size_t actions) const;
  graph::Dims token_shape(const graph::Dim& batch) const;

  /// The mask may be absent.
  graph::Value reduce(Entry& entry, const graph::Value& hidden, const graph::Value& mask);
  /// Adds the inputs that hold the committed actions and the delay.
  Prediction predict(Entry& entry, const graph::Value& tokens, const graph::Value& proprio);

  /// Adds `predict` and `reduce`.
  void add_entries();

 private:
  std::size_t hidden_size() const;
  std::size_t token_size() const;
  std::size_t heads(Entry& entry, const std::string& setting, std::size_t size);
  graph::Value reduce_input(Entry& entry);
  PredictorSettings predictor_settings(Entry& entry);

  nn::Scope params_;
  Settings& settings_;
  SavedConfig record_;
  Model& model_;
};

/// What kind of module it is, if that is not the one that runs; otherwise empty.
std::string_view find_variant(const nn::Scope& params);

}  // namespace motoric::models::foresight
