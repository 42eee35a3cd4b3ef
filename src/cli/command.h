#pragma once

#include <cstddef>
#include <cstdint>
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

/// A flag, option or positional argument. Commands describe theirs as data, so that only main.cc
/// pays for compiling CLI11. What `target` holds beforehand is the default.
struct Option {
  std::string name;         ///< "--entry", or "PATH" for a positional argument
  std::string placeholder;  ///< "NAME", for --help
  std::string help;
  std::variant<bool*, std::string*, Count, Amount, Overrides*> target;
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

Command inspect_command();
Command run_command();
Command bench_command();
Command sim_command();

/// What every command that opens a model takes.
struct ModelArguments {
  std::string path;
  Overrides settings;
  std::uint64_t threads = 1;
  bool json = false;

  /// PATH, then `own`, then --set, --threads and --json.
  std::vector<Option> options_with(std::vector<Option> own);
};

Option entry_option(std::string& entry);

/// Prints the one object of --json to standard output.
void print_json(const nlohmann::ordered_json& object);

}  // namespace motoric::cli
