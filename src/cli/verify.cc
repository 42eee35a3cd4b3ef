#include "checkpoint/audit/verify.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "checkpoint/audit/content_digest.h"
#include "checkpoint/graph_file.h"
#include "cli/command.h"
#include "control/compiled_policy.h"
#include "core/text.h"
#include "models/model.h"

namespace motoric::cli {
namespace {

using Object = nlohmann::ordered_json;

struct VerifyArguments {
  std::string path;
  std::string expect;
  bool allow_non_finite = false;
  bool json = false;
};

/// Why the checkpoint fails: a sentence for each kind of fault.
std::vector<std::string> find_faults(const Verification& found, const VerifyArguments& arguments) {
  std::vector<std::string> faults;
  for (const TreeReport& tree : found.trees) {
    const std::string where = tree.location.string();
    if (!tree.damage.empty()) {
      faults.push_back(
          fmt::format("{}: cannot be read whole:\n{}", where, join(tree.damage, "\n")));
    }
    if (!tree.non_finite.empty() && !arguments.allow_non_finite) {
      faults.push_back(fmt::format(
          "{}: has NaN or infinite values in {} of its arrays, first in '{}'; if training "
          "diverged, use an earlier step, and if they are meant, give --allow-non-finite",
          where, format_count(tree.non_finite.size()),
          printable(join_path(tree.non_finite.front().leaf.path))));
    }
  }
  const TreeReport& chosen = found.trees.front();
  if (!arguments.expect.empty() && !chosen.digest.empty() && chosen.digest != arguments.expect) {
    faults.push_back(explain_other_digest(chosen.location, chosen.digest, arguments.expect));
  }
  if (!faults.empty() && !found.older_step.empty()) {
    faults.push_back("That is the newest step; the one before is " + found.older_step.string());
  }
  return faults;
}

/// "holds", "fails", "other_weights", or nothing if the policy was not traced.
std::string check_proof(const TreeReport& tree, std::vector<std::string>& faults) try {
  if (!faults.empty() || !find_graph_file(tree.location)) return "";
  const Policy policy = Policy::open(tree.location, {.on_note = [](std::string_view) {}});
  const std::optional<bool> is_proven = CompiledPolicy::of(policy).is_proven;
  if (!is_proven) return "";
  return *is_proven ? "holds" : "other_weights";
} catch (const Error& error) {
  faults.emplace_back(error.what());
  return "fails";
}

Object as_json(const TreeReport& tree) {
  Json non_finite = Json::object();
  for (const auto& [leaf, count] : tree.non_finite) {
    non_finite[join_path(leaf.path)] = {
        {"nan", count.nans}, {"infinite", count.infinities}, {"first", count.first}};
  }
  return {{"path", tree.location.string()},
          {"digest", tree.digest.empty() ? Object() : Object(tree.digest)},
          {"arrays", tree.arrays},
          {"bytes", tree.bytes},
          {"damage", tree.damage},
          {"non_finite", non_finite}};
}

void print_as_json(const Verification& found, bool passes, const std::string& proof) {
  Object report{{"ok", passes}, {"proof", proof.empty() ? Object() : Object(proof)}};
  report.update(as_json(found.trees.front()));
  Object& others = report["other_items"] = Object::array();
  for (const TreeReport& tree : std::span(found.trees).subspan(1)) others.push_back(as_json(tree));
  print_json(report);
}

void print_as_text(const TreeReport& tree) {
  fmt::print("{}\n  read    {} arrays, {}\n", printable(tree.location.string()),
             format_count(tree.arrays), format_bytes(tree.bytes));
  fmt::print("  damage  {}\n", tree.damage.empty() ? "none found" : "found");
  if (tree.non_finite.empty()) fmt::print("  values  all finite\n");
  for (const auto& [leaf, count] : tree.non_finite) {
    fmt::print("  values  {}: {} NaN and {} infinite of {}, the first at {}\n",
               printable(join_path(leaf.path)), format_count(count.nans),
               format_count(count.infinities), format_count(count.seen),
               format_position(count.first, leaf.shape));
  }
  if (!tree.digest.empty()) fmt::print("  digest  {}\n", tree.digest);
}

void run_verify(const VerifyArguments& arguments) {
  const std::vector<std::filesystem::path> paths = models::trees_in_release(arguments.path);
  Verification found = verify(paths.front(), print_note, !arguments.expect.empty());
  for (const std::filesystem::path& other : std::span(paths).subspan(1))
    std::ranges::copy(verify(other, print_note).trees, std::back_inserter(found.trees));
  std::vector<std::string> faults = find_faults(found, arguments);
  const std::string proof = check_proof(found.trees.front(), faults);
  if (arguments.json) {
    print_as_json(found, faults.empty(), proof);
  } else {
    for (const TreeReport& tree : found.trees) print_as_text(tree);
    if (!proof.empty()) fmt::print("  proof   {}\n", proof);
  }
  if (!faults.empty()) throw Error(join(faults, "\n"));
}

}  // namespace

Command verify_command() {
  const auto arguments = std::make_shared<VerifyArguments>();
  return {
      "verify",
      "Read a whole checkpoint, list its damage and non-finite values, and print its digest",
      "Examples:\n"
      "  motoric verify examples/cartpole/policy\n"
      "  motoric verify policy --expect \"$(cat policy.digest)\"",
      {{"PATH", "", "A checkpoint's run, step or item folder, or its file", &arguments->path, true},
       expect_option(arguments->expect),
       {"--allow-non-finite", "", "List NaN and infinite values, but do not fail for them",
        &arguments->allow_non_finite},
       json_option(arguments->json)},
      [arguments] { run_verify(*arguments); }};
}

}  // namespace motoric::cli
