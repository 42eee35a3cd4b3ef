#include "checkpoint/audit/diff.h"

#include <array>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/tree_view.h"
#include "core/text.h"
#include "models/model.h"

namespace motoric::cli {
namespace {

using Object = nlohmann::ordered_json;

struct DiffArguments {
  std::string a;
  std::string b;
  bool json = false;
};

struct KindName {
  const char* key;
  const char* text;
};

KindName name_of(Difference::Kind kind) {
  constexpr std::array<KindName, 5> names{{{"only_in_a", "only in A"},
                                           {"only_in_b", "only in B"},
                                           {"reshaped", "reshaped"},
                                           {"retyped", "retyped"},
                                           {"changed", "changed"}}};
  return names.at(static_cast<std::size_t>(kind));
}

Object as_json(const Leaf* leaf) {
  if (leaf == nullptr) return nullptr;
  if (leaf->is_array()) return {{"dtype", dtype_name(leaf->dtype)}, {"shape", leaf->shape}};
  return {{leaf->kind == LeafKind::string ? "string" : "unreadable", leaf->text}};
}

Object as_json(const Difference& difference) {
  Object object{{"leaf", difference.name},
                {"kind", name_of(difference.kind).key},
                {"a", as_json(difference.a)},
                {"b", as_json(difference.b)}};
  if (const std::optional<Change>& change = difference.change) {
    object.update({{"count", change->count},
                   {"non_finite", change->non_finite},
                   {"max_abs", change->largest},
                   {"max_abs_at", change->largest_at},
                   {"relative", change->relative}});
  }
  return object;
}

void print_as_json(const Checkpoint& a, const Checkpoint& b, const Comparison& comparison) {
  Object differences = Object::array();
  for (const Difference& each : comparison.differences) differences.push_back(as_json(each));
  print_json({{"equal", comparison.differences.empty()},
              {"a", a.location().string()},
              {"b", b.location().string()},
              {"equal_leaves", comparison.equal},
              {"differences", differences},
              {"unmatched_empty_nodes", comparison.unmatched_empty_nodes}});
}

std::string describe_change(const Change& change, const Shape& shape) {
  std::string text = fmt::format("{} of {} values differ", format_count(change.count),
                                 format_count(element_count(shape)));
  if (change.count > change.non_finite) {
    text += fmt::format(", by at most {:.3g}{}, relative {:.3g}", change.largest,
                        shape.empty() ? "" : " at " + format_position(change.largest_at, shape),
                        change.relative);
  }
  if (change.non_finite > 0)
    text += fmt::format(", {} not finite", format_count(change.non_finite));
  return text;
}

std::string describe(const Difference& difference) {
  const auto& [kind, name, a, b, change] = difference;
  std::string text = describe_leaf(a != nullptr ? *a : *b);
  const bool same_type = kind == Difference::Kind::changed && change;
  if (a != nullptr && b != nullptr && !same_type) text += " → " + describe_leaf(*b);
  if (change && a != nullptr) text += ": " + describe_change(*change, a->shape);
  return text;
}

void print_as_text(const Checkpoint& a, const Checkpoint& b, const Comparison& comparison) {
  fmt::print("A  {}\nB  {}\n", printable(a.location().string()), printable(b.location().string()));
  for (const Difference& difference : comparison.differences) {
    fmt::print("{:<9}  {}  {}\n", name_of(difference.kind).text, printable(difference.name),
               describe(difference));
  }
  fmt::print("Leaves: {} equal, {} different\n", format_count(comparison.equal),
             format_count(comparison.differences.size()));
}

Checkpoint open_only_tree(const std::string& path) {
  const std::vector<std::filesystem::path> trees = models::trees_in_release(path);
  if (trees.size() > 1) {
    fail("{}: holds several trees; compare one at a time, such as {} or {}", path,
         trees[0].string(), trees[1].string());
  }
  return Checkpoint::open(trees.front(), print_note);
}

void diff(const DiffArguments& arguments) {
  const Checkpoint a = open_only_tree(arguments.a);
  const Checkpoint b = open_only_tree(arguments.b);
  const Comparison comparison = compare(a, b);
  if (const auto& nodes = comparison.unmatched_empty_nodes; !nodes.empty()) {
    print_note(
        fmt::format("empty nodes are not compared; those in only one tree number {}, such as '{}'",
                    format_count(nodes.size()), nodes.front()));
  }
  (arguments.json ? print_as_json : print_as_text)(a, b, comparison);
  if (!comparison.differences.empty()) throw NegativeAnswer();
}

}  // namespace

Command diff_command() {
  const auto arguments = std::make_shared<DiffArguments>();
  return {"diff",
          "Show the leaves in which two checkpoints differ, and by how much",
          "The exit status is 1 if they differ. Example:\n"
          "  motoric diff runs/go2/1000 runs/go2/2000",
          {{"A", "", "A checkpoint, in any format", &arguments->a, true},
           {"B", "", "The one to compare with it", &arguments->b, true},
           json_option(arguments->json)},
          [arguments] { diff(*arguments); }};
}

}  // namespace motoric::cli
