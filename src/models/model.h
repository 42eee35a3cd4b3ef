#pragma once

#include <deque>
#include <optional>

#include "checkpoint/checkpoint.h"
#include "core/settings.h"
#include "graph/precision.h"
#include "models/entry.h"

namespace motoric::models {

/// What a checkpoint is, worked out from its tree and settings with no weight read.
struct Model {
  std::string family;
  std::string summary;
  std::filesystem::path location;  ///< of the tree
  std::deque<Entry> entries;       ///< the one that acts comes first
  /// Inputs that the original system has and that no entry reads.
  std::vector<std::string> unread_inputs;
  /// How far its agreement with the original is proven.
  std::string evidence;
  std::vector<Choice> settings;
  graph::Precision precision = graph::Precision::float32;
  std::string isa_cap;  ///< empty for none
  /// Other checkpoints that some of the entries take weights from.
  std::vector<Checkpoint> companions;
  /// What could be wrong with no error to show it.
  std::vector<std::string> doubts;

  void doubt(std::string text);
  Entry& add_entry(std::string name, std::string entry_summary);
  /// The first if `name` is empty. Throws if there is no such entry, or it cannot run.
  const Entry& entry(std::string_view name) const;
};

/// The inputs of a call that is about to be made. Sizes that the weights leave open, such as an
/// image's, are taken from them.
struct Example {
  std::string entry;   ///< empty for the first
  std::string source;  ///< for messages
  /// Null for an input that is not there. May itself be empty.
  std::function<const Array*(const std::string& name)> find;
};

/// The folders of the trees in a system's release, with the one that acts first; otherwise `path`.
std::vector<std::filesystem::path> trees_in_release(const std::filesystem::path& path);
/// Opens the first of those.
Checkpoint open_checkpoint(const std::filesystem::path& path, const Notes& notes);

/// Only the family and its summary, which the tree's paths alone decide.
std::optional<Model> recognise(const Checkpoint& checkpoint);

/// Nothing if the tree is of no known family. Throws if it is of one but does not fit it, or for a
/// setting that is unknown or wrong.
std::optional<Model> describe(const Checkpoint& checkpoint, const Overrides& overrides,
                              const Example& example = {});

/// What to say of a tree that `describe` gave nothing for.
std::string explain_unknown(const Checkpoint& checkpoint);

}  // namespace motoric::models
