#pragma once

#include <span>

#include "models/model.h"
#include "nn/weights.h"

namespace motoric::models {

/// What a family describes a model from.
struct Source {
  const Checkpoint& checkpoint;
  nn::Scope root;
  Settings& settings;
  const Example& example;
};

struct Family {
  std::string_view name;
  std::string_view summary;
  std::string_view evidence;
  bool (*recognises)(const nn::Scope& root);
  /// Adds all the entries, and reads or skips every leaf.
  void (*describe)(const Source& source, Model& model);
  /// Where its tree lies in a release that may hold others too; empty if `path` is none such.
  std::filesystem::path (*find_in_release)(const std::filesystem::path& path) = nullptr;
};

/// A network that is related to a family, and that none of them runs.
struct Unsupported {
  std::string_view what;
  bool (*recognises)(const nn::Scope& root);
};

std::span<const Family* const> families();
std::span<const Unsupported* const> unsupported_networks();

}  // namespace motoric::models
