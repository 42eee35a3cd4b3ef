#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/json.h"
#include "core/settings.h"
#include "motoric/policy.h"

namespace motoric::cli {

/// A whole number within bounds.
struct Count {
  std::uint64_t* value;
  std::uint64_t least;
  std::uint64_t most;
};

/// A real number within bounds.
struct Amount {
  double* value;
  double least;
  double most;
};

/// A digest of a tree's content, which is kept as `verify` prints it.
struct Digest {
  std::string* value;
};

/// A flag, option or positional argument. Commands describe theirs as data, so that only main.cc
/// pays for compiling CLI11. What `target` holds beforehand is the default.
struct Option {
  std::string name;         ///< "--entry", or "PATH" for a positional argument
  std::string placeholder;  ///< "NAME", for --help
  std::string help;
  std::variant<bool*, std::string*, Count, Amount, Digest, Overrides*, std::vector<std::string>*>
      target;
  bool required = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;  ///< ends --help
  std::vector<Option> options;
  /// Owns what the options point to. It reports failure by throwing.
  std::function<void()> run;
};

/// Ends a command with status 1 and no message, since what it printed is the answer.
struct NegativeAnswer : std::exception {};

Command inspect_command();
Command convert_command();
Command export_command();
Command seal_command();
Command verify_command();
Command diff_command();
Command run_command();
Command bench_command();
Command accuracy_command();
Command sim_command();
Command replay_command();
Command serve_command();
Command train_command();

/// What every command that opens a model takes.
struct ModelArguments {
  std::string path;
  Overrides settings;
  std::string expect;
  std::uint64_t threads = 1;
  bool json = false;

  /// PATH, then `own`, then --set, --expect, --threads and --json.
  std::vector<Option> options_with(std::vector<Option> own);
  PolicyOptions policy_options(const std::string& entry) const;
};

Option entry_option(std::string& entry);
Option expect_option(std::string& digest);
Option json_option(bool& json);

/// Prints the one object of --json to standard output.
void print_json(const nlohmann::ordered_json& object);

}  // namespace motoric::cli
