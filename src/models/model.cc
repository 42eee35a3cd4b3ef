#include "models/model.h"

#include <algorithm>

#include "checkpoint/graph_file.h"
#include "core/text.h"
#include "kernels/isa.h"
#include "models/family.h"
#include "models/traced/traced.h"

namespace motoric::models {
namespace {

const Unsupported* find_unsupported(const nn::Scope& root) {
  for (const Unsupported* network : unsupported_networks()) {
    if (network->recognises(root)) return network;
  }
  return nullptr;
}

const Family* find_family(const nn::Scope& root) {
  if (find_unsupported(root) != nullptr) return nullptr;
  for (const Family* family : families()) {
    if (family->recognises(root)) return family;
  }
  return nullptr;
}

/// Whether a tree's folder is that folder, or lies under it.
bool is_within(const std::filesystem::path& tree, const std::filesystem::path& folder) {
  std::error_code ignored;
  return is_directory(tree, ignored) && !relative(tree, folder, ignored).native().starts_with("..");
}

void close_settings(Settings& settings, Model& model) {
  const auto& names = graph::precision_names;
  const std::string precision =
      settings.one_of({"precision", std::nullopt, "float32"}, {names.begin(), names.end()});
  model.precision =
      static_cast<graph::Precision>(std::ranges::find(names, precision) - names.begin());
  std::vector<std::string> caps(kernels::isa_caps().begin(), kernels::isa_caps().end());
  caps.insert(caps.begin(), "best");
  if (const std::string cap = settings.one_of({"instruction_set", std::nullopt, "best"}, caps);
      cap != "best") {
    model.isa_cap = cap;
    if (const std::string found = cap_of(kernels::capped_isa(cap)); found != cap)
      model.doubt(fmt::format("this processor lacks {}, so {} is used", cap, found));
  }
  settings.refuse_unknown();
  model.settings = settings.choices();
  for (const Choice& choice : model.settings) {
    if (choice.source == Choice::Source::guess) model.doubt(announce_guess(choice));
  }
}

Model describe_as(const Family& family, const Source& source, const nn::Weights& weights) {
  Model model{std::string(family.name), std::string(family.summary), source.checkpoint.location()};
  model.evidence = family.evidence;
  family.describe(source, model);
  close_settings(source.settings, model);
  weights.refuse_unexplained(family.name);
  return model;
}

}  // namespace

void Model::doubt(std::string text) {
  if (std::ranges::find(doubts, text) == doubts.end()) doubts.push_back(std::move(text));
}

Entry& Model::add_entry(std::string name, std::string entry_summary) {
  return entries.emplace_back(Entry{std::move(name), std::move(entry_summary)});
}

const Entry& Model::entry(std::string_view name) const {
  std::vector<std::string> names;
  for (const Entry& candidate : entries) {
    names.push_back(candidate.name);
    if (!name.empty() && candidate.name != name) continue;
    if (!candidate.refusal.empty())
      fail("entry {} cannot run: {}", candidate.name, candidate.refusal);
    return candidate;
  }
  fail("{} has no entry '{}'; {}", family, name, suggest(name, names));
}

std::vector<std::filesystem::path> trees_in_release(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> trees;
  for (const Family* family : families()) {
    if (path.empty() || family->find_in_release == nullptr) continue;
    if (std::filesystem::path tree = family->find_in_release(path); !tree.empty())
      trees.push_back(std::move(tree));
  }
  return trees.empty() ? std::vector{path} : trees;
}

Checkpoint open_checkpoint(const std::filesystem::path& path, const Notes& notes) {
  return Checkpoint::open(trees_in_release(path).front(), notes);
}

std::optional<Model> recognise(const Checkpoint& checkpoint) {
  nn::Weights weights(checkpoint);
  const Family* const family = find_family(weights.root());
  if (family == nullptr) {
    return find_graph_file(checkpoint.location()) ? std::optional(traced::outline(checkpoint))
                                                  : std::nullopt;
  }
  return Model{std::string(family->name), std::string(family->summary)};
}

std::optional<Model> describe(const Checkpoint& checkpoint, const Overrides& overrides,
                              const Example& example) {
  nn::Weights weights(checkpoint);
  const Family* const family = find_family(weights.root());
  std::string neighbour;
  if (const auto graph_file = find_graph_file(checkpoint.location())) {
    try {
      Settings settings(overrides);
      Model model = traced::describe(checkpoint, *graph_file, settings);
      close_settings(settings, model);
      return model;
    } catch (const traced::Misfit&) {
      if (family == nullptr || is_within(checkpoint.location(), graph_file->parent_path())) throw;
      neighbour =
          fmt::format("{} is passed over, since it is of another network", graph_file->string());
    }
  }
  if (family == nullptr) return std::nullopt;
  Settings settings(overrides);
  Model model = describe_as(*family, {checkpoint, weights.root(), settings, example}, weights);
  if (!neighbour.empty()) model.doubt(neighbour);
  return model;
}

std::string explain_unknown(const Checkpoint& checkpoint) {
  std::vector<std::string> names;
  for (const Family* family : families()) names.emplace_back(family->name);
  nn::Weights weights(checkpoint);
  const Unsupported* const unsupported = find_unsupported(weights.root());
  return fmt::format(
      "{}; the families that run are {}, and any other network does once it is traced with "
      "Python's motoric.trace",
      unsupported != nullptr ? fmt::format("this is {}, which is not supported", unsupported->what)
                             : "the tree is of no known family",
      join(names));
}

}  // namespace motoric::models
