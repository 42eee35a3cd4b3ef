#pragma once

#include "models/family.h"
#include "models/saved_config.h"
#include "models/world_model/blocks.h"

namespace motoric::models::world_model {

enum class Variant { blind, quadruped, manipulation };

struct Encoding {
  Value latent;          ///< z [batch, D]
  Value context;         ///< c [batch, 2H + 1, D]
  Value image_features;  ///< [batch, cameras, width], if there are cameras
};

/// From the latest H + 1 observations and the H actions between them, to a latent and its context.
class Encoder {
 public:
  Encoder(const Source& source, const SavedConfig& config);

  Variant variant() const { return variant_; }
  std::size_t history() const;
  std::size_t latent_size() const { return (weights_ / "type_enc").shape(2)[1]; }
  std::size_t proprio_size() const { return proprio_.size(); }
  /// Of one height map or one set of images; empty if it is blind.
  const Shape& extero_shape() const { return extero_shape_; }

  /// All are unscaled, and the oldest comes first. Only the newest map or images are taken.
  Encoding encode(const Value& proprio, const Value& actions, const Value& extero) const;
  /// z alone, of single observations.
  Value latent(const Value& proprio, const Value& extero) const;

 private:
  void read_map_settings(Settings& settings, const SavedConfig& config);
  void read_image_settings(const Source& source, const SavedConfig& config);
  /// All but the context, from one scaled observation and its projection.
  Encoding see(const Value& p, const Value& projected, const Value& extero) const;
  Value map_feature(const Value& heights) const;
  Value image_features(const Value& images) const;
  Value camera_latent(Value features, const Value& proprio) const;

  Scope weights_;
  Scaler proprio_;
  Scaler actions_;
  Scaler extero_;
  Variant variant_;
  Shape extero_shape_;

  Shape map_size_;
  Shape map_strides_;

  bool has_imagenet_statistics_ = false;
  bool norms_features_ = false;
  bool has_proprio_first_ = false;
};

}  // namespace motoric::models::world_model
