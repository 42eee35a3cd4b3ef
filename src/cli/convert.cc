#include "checkpoint/convert/convert.h"

#include <nlohmann/json.hpp>

#include "checkpoint/convert/cast.h"
#include "checkpoint/convert/seal.h"
#include "cli/command.h"
#include "core/text.h"
#include "models/inference.h"
#include "models/narrow_tree.h"

namespace motoric::cli {
namespace {

struct ConvertArguments {
  std::string source;
  std::string target;
  Conversion conversion;
  std::string cast;
  std::uint64_t keep = 0;
  bool inference = false;
  Overrides settings;
  bool json = false;
};

void run(const ConvertArguments& arguments) {
  Conversion conversion = arguments.conversion;
  conversion.source = arguments.source;
  conversion.target = arguments.target;
  if (!arguments.cast.empty()) conversion.cast = parse_float_type(arguments.cast);
  if (arguments.keep > 0) conversion.keep = arguments.keep;
  const bool narrows = arguments.settings.contains("precision");
  if (narrows && conversion.cast)
    fail("--cast rounds all the floats, and --set precision only some; give one of them");
  if (arguments.inference || narrows) {
    conversion.choose = [&](const Checkpoint& checkpoint) {
      OutputTree tree = arguments.inference
                            ? models::tree_for_acting(checkpoint, arguments.settings)
                            : tree_of(checkpoint);
      return narrows ? models::narrow_tree(std::move(tree), checkpoint, arguments.settings) : tree;
    };
  } else if (!arguments.settings.empty()) {
    fail(
        "--set only tells --inference or a precision which model this is, and is not saved; leave "
        "it out");
  }
  const Converted result = convert(conversion, print_note);
  if (arguments.json) {
    print_json({{"path", result.path.string()},
                {"leaves", result.leaves},
                {"bytes", result.bytes},
                {"side_files", result.side_files}});
    return;
  }
  fmt::print("{}: {} {}, {}\n", printable(result.path.string()), format_count(result.leaves),
             result.leaves == 1 ? "leaf" : "leaves", format_bytes(result.bytes));
  for (const std::string& name : result.side_files) fmt::print("  with {}\n", printable(name));
}

struct SealArguments {
  std::string path;
  bool json = false;
};

void run(const SealArguments& arguments) {
  const std::vector<std::string> changes = seal(arguments.path, print_note);
  if (arguments.json) return print_json({{"changes", changes}});
  if (changes.empty()) fmt::print("{}: no side file has changed\n", printable(arguments.path));
  for (const std::string& change : changes) fmt::print("{}\n", printable(change));
}

}  // namespace

Command convert_command() {
  const auto arguments = std::make_shared<ConvertArguments>();
  Conversion& conversion = arguments->conversion;
  return {
      "convert",
      "Copy a checkpoint, or a part of it, as Orbax, msgpack, safetensors or npz",
      "Examples:\n"
      "  motoric convert examples/cartpole/policy build/deploy --inference\n"
      "  motoric convert examples/cartpole/policy build/actor.safetensors --select 1",
      {
          {"SRC", "PATH", "A run, step or item folder, or a single file", &arguments->source, true},
          {"DST", "PATH", "Ends in .msgpack, .safetensors or .npz, or else is an Orbax folder",
           &arguments->target, true},
          {"--select", "TREE", "Keep only this subtree, such as params/actor. May be repeated",
           &conversion.select},
          {"--drop", "TREE", "Leave this subtree out. May be repeated", &conversion.drop},
          {"--inference", "", "Keep only what acting needs", &arguments->inference},
          {"--set", "KEY=VALUE",
           "precision=int8, float16 or bfloat16 stores the large matrices so; others are only for "
           "opening the model",
           &arguments->settings},
          {"--cast", "DTYPE", "Cast floats to float64, float32, bfloat16 or float16",
           &arguments->cast},
          {"--step", "NAME", "Save DST/NAME, as a step of a CheckpointManager", &conversion.step},
          {"--keep", "N", "With --step: then delete all but the newest N steps of DST",
           Count{&arguments->keep, 1, 1'000'000}},
          {"--force", "", "Replace a checkpoint that is already there", &conversion.overwrite},
          json_option(arguments->json),
      },
      [arguments] { run(*arguments); }};
}

Command seal_command() {
  const auto arguments = std::make_shared<SealArguments>();
  return {"seal",
          "Accept a checkpoint's edited configuration, or give it digests",
          "Example:\n"
          "  motoric seal build/deploy",
          {{"PATH", "PATH", "A run, step or item folder, or a single file", &arguments->path, true},
           json_option(arguments->json)},
          [arguments] { run(*arguments); }};
}

}  // namespace motoric::cli
