#include <exception>
#include <nlohmann/json.hpp>

#include "checkpoint/audit/content_digest.h"
#include "cli/command.h"
#include "cli/inspect_outline.h"
#include "cli/tree_view.h"
#include "core/text.h"
#include "models/model.h"

namespace motoric::cli {
namespace {

using models::Entry;
using models::Model;
using Object = nlohmann::ordered_json;

struct InspectArguments : ModelArguments {
  bool sha256 = false;
};

struct Findings {
  Checkpoint checkpoint;
  std::optional<Model> model;
  std::vector<std::string> digests;  ///< by leaf, if they were asked for
};

std::string source_name(const Choice& choice) {
  if (choice.source == Choice::Source::user) return "--set";
  if (choice.source == Choice::Source::saved) return choice.file;
  return choice.source == Choice::Source::guess ? "default (assumed)" : "default";
}

void add_model(const Model& model, Object& report) {
  report["family"] = model.family;
  report["evidence"] = model.evidence;
  for (const Entry& entry : model.entries) {
    report["entries"][entry.name] = entry.refusal.empty()
                                        ? Object{{"inputs", models::describe_ports(entry.inputs)},
                                                 {"outputs", models::describe_ports(entry.outputs)}}
                                        : Object{{"unavailable", entry.refusal}};
  }
  for (const Choice& choice : model.settings) {
    report["settings"][choice.name] = {{"value", choice.value}, {"source", source_name(choice)}};
  }
}

void add_leaves(const Findings& findings, Object& report) {
  // Sorted objects, since one that keeps its order takes quadratic time to fill.
  Json sections;
  for (const char* name : {"leaves", "strings", "empty", "prng_keys", "unreadable"})
    sections[name] = Json::object();
  const std::vector<Leaf>& leaves = findings.checkpoint.leaves();
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Leaf& leaf = leaves[i];
    const std::string path = join_path(leaf.path);
    if (leaf.is_empty()) sections["empty"][path] = empty_node_name(leaf.kind);
    if (leaf.kind == LeafKind::string) sections["strings"][path] = leaf.text;
    if (leaf.kind == LeafKind::unreadable) sections["unreadable"][path] = leaf.text;
    if (!leaf.prng_impl.empty()) sections["prng_keys"][path] = leaf.prng_impl;
    if (!leaf.is_array()) continue;
    Json& array =
        sections["leaves"][path] = {{"dtype", dtype_name(leaf.dtype)}, {"shape", leaf.shape}};
    if (!findings.digests.empty()) array["sha256"] = findings.digests[i];
  }
  for (const auto& [name, section] : sections.items()) report[name] = section;
}

void print_as_json(const Findings& findings) {
  Object report{{"path", findings.checkpoint.location().string()}, {"family", nullptr}};
  if (findings.model) add_model(*findings.model, report);
  add_leaves(findings, report);
  print_json(report);
}

std::string remark(const Port& port) {
  switch (port.role) {
    case Port::Role::data: return port.type == Port::Type::uint8 ? "  uint8" : "";
    case Port::Role::optional: return fmt::format("  {} unless given", port.default_value);
    case Port::Role::noise: return "  standard normal; 0 unless given";
    case Port::Role::random: return "  standard normal; drawn unless given";
    case Port::Role::state: return "  carried from step to step";
  }
  return "";
}

void print_ports(std::string_view heading, const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    fmt::print("    {:<4} {} {}{}\n", std::exchange(heading, ""), printable(port.name),
               models::format_axes(port.shape), remark(port));
  }
}

void print_model(const Model& model) {
  fmt::print("{}: {}\n{}\n\nEntries\n", model.family, model.summary, model.evidence);
  for (const Entry& entry : model.entries) {
    fmt::print("  {}: {}\n", entry.name, entry.summary);
    if (entry.refusal.empty()) {
      print_ports("in", entry.inputs);
      print_ports("out", entry.outputs);
    } else {
      fmt::print("    cannot run: {}\n", printable(entry.refusal));
    }
  }
  std::size_t name_width = 0;
  std::size_t value_width = 0;
  for (const Choice& choice : model.settings) {
    name_width = std::max(name_width, choice.name.size());
    value_width = std::max(value_width, choice.value.size());
  }
  fmt::print("\nSettings\n");
  for (const Choice& choice : model.settings) {
    fmt::print("  {:<{}}  {:<{}}  {}\n", choice.name, name_width, printable(choice.value),
               value_width, printable(source_name(choice)));
  }
}

void print_as_text(const Findings& findings, bool is_misfit) {
  const Checkpoint& checkpoint = findings.checkpoint;
  fmt::print("{}\n", printable(checkpoint.location().string()));
  if (findings.model) {
    print_model(*findings.model);
  } else if (!is_misfit) {
    fmt::print("It cannot be run: {}.\n", printable(models::explain_unknown(checkpoint)));
  }
  std::size_t arrays = 0;
  std::size_t values = 0;
  std::size_t bytes = 0;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (!leaf.is_array()) continue;
    ++arrays;
    values += element_count(leaf.shape);
    bytes += leaf.byte_size();
  }
  const auto caption = [&](std::size_t i) {
    const Leaf& leaf = checkpoint.leaves()[i];
    Caption text{describe_leaf(leaf), leaf.byte_size()};
    if (!findings.digests.empty()) text.remark = findings.digests[i];
    if (leaf.kind == LeafKind::unreadable) text.remark = printable(leaf.text);
    return text;
  };
  fmt::print("\nTree: {} array{}, {} values, {}\n{}", format_count(arrays), arrays == 1 ? "" : "s",
             format_count(values), format_bytes(bytes), draw_tree(checkpoint.leaves(), caption));
}

void inspect(const InspectArguments& arguments) {
  if (const std::optional<orbax::Outline> outline = orbax::read_outline(arguments.path)) {
    if (arguments.sha256 || !arguments.expect.empty() || !arguments.settings.empty()) {
      fail(
          "{}: only describes a tree, and --sha256, --expect and --set need its arrays; give the "
          "checkpoint's folder",
          arguments.path);
    }
    return inspect_outline(arguments.path, *outline, arguments.json);
  }
  Findings findings{models::open_checkpoint(arguments.path, print_note)};
  std::vector<const Leaf*> arrays;
  for (const Leaf& leaf : findings.checkpoint.leaves()) {
    if (leaf.is_array()) arrays.push_back(&leaf);
  }
  findings.checkpoint.check_present(arrays);
  if (!arguments.expect.empty()) expect_content(findings.checkpoint, arguments.expect);
  for (const Leaf& leaf : findings.checkpoint.leaves()) {
    if (!arguments.sha256) break;
    findings.digests.push_back(leaf.is_array() ? sha256_of_leaf(findings.checkpoint, leaf) : "");
  }

  // A tree that does not fit its family is still shown, since that is how to find out why.
  std::exception_ptr misfit;
  try {
    findings.model = models::describe(findings.checkpoint, arguments.settings);
  } catch (const UnknownSetting&) {
    throw;
  } catch (const Error&) {
    misfit = std::current_exception();
  }
  arguments.json ? print_as_json(findings) : print_as_text(findings, misfit != nullptr);
  std::fflush(stdout);
  if (misfit) std::rethrow_exception(misfit);
  if (!findings.model) return Settings(arguments.settings).refuse_unknown();
  for (const std::string& doubt : findings.model->doubts) print_note(doubt);
}

}  // namespace

Command inspect_command() {
  const auto arguments = std::make_shared<InspectArguments>();
  return {"inspect", "Show what a checkpoint holds: its family, entries, settings and tree",
          "PATH may also be a lone _METADATA or array_metadatas file, under any name.\n\n"
          "Example:\n"
          "  motoric inspect examples/cartpole/policy",
          arguments->options_with({
              {"--sha256", "", "Read every array, and show the digest of its bytes",
               &arguments->sha256},
          }),
          [arguments] { inspect(*arguments); }};
}

}  // namespace motoric::cli
