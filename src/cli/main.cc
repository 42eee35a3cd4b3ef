#include <CLI/CLI.hpp>
#include <cstdio>
#include <utility>

#include "checkpoint/audit/content_digest.h"
#include "cli/command.h"
#include "cli/help_files.h"
#include "core/text.h"

namespace motoric::cli {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_wrong_usage = 2;

void parse_into(const Count& count, const std::string& name, const std::string& text) {
  const std::optional<std::uint64_t> value = parse_digits(text);
  if (!value || *value < count.least || *value > count.most) {
    throw CLI::ValidationError(name, fmt::format("'{}' is not a whole number from {} to {}", text,
                                                 count.least, count.most));
  }
  *count.value = *value;
}

void parse_into(const Amount& amount, const std::string& name, const std::string& text) {
  const std::optional<double> value = parse_number(text);
  if (!value) throw CLI::ValidationError(name, explain_bad_number(text));
  if (*value < amount.least || *value > amount.most) {
    throw CLI::ValidationError(
        name, fmt::format("{} is not from {} to {}", text, amount.least, amount.most));
  }
  *amount.value = *value;
}

void parse_into(const Digest& digest, const std::string& name, const std::string& text) try {
  *digest.value = parse_content_digest(text);
} catch (const Error& error) {
  throw CLI::ValidationError(name, error.what());
}

void parse_into(Overrides* settings, const std::string& name, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw CLI::ValidationError(name, fmt::format("'{}' is not of the form KEY=VALUE", text));
  }
  (*settings)[std::string(trim(text.substr(0, equals)))] = text.substr(equals + 1);
}

void parse_into(std::vector<std::string>* list, const std::string& /*name*/,
                const std::string& text) {
  list->push_back(text);
}

/// Gives an option to CLI11, whose own conversions would take -1 for a count and split [1,0,0].
struct AddOption {
  CLI::App& app;
  const Option& option;

  CLI::Option* operator()(bool* flag) const {
    return app.add_flag(option.name, *flag, option.help);
  }
  CLI::Option* operator()(std::string* text) const {
    return app.add_option(option.name, *text, option.help)->default_str(*text);
  }
  template <class Collection>
  CLI::Option* operator()(Collection* collection) const {
    return parsed(collection)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  CLI::Option* operator()(const Digest& digest) const { return parsed(digest); }
  template <class Number>
  CLI::Option* operator()(const Number& number) const {
    const bool has_default = *number.value >= number.least && *number.value <= number.most;
    return parsed(number)->default_str(has_default ? fmt::format("{}", *number.value) : "");
  }

  template <class Target>
  CLI::Option* parsed(Target target) const {
    const auto parse = [target, name = option.name](const CLI::results_t& texts) {
      for (const std::string& text : texts) parse_into(target, name, text);
      return true;
    };
    return app.add_option(option.name, parse, option.help);
  }
};

void add_command(CLI::App& app, const Command& command) {
  CLI::App& sub = *app.add_subcommand(command.name, command.summary);
  sub.footer(command.examples);
  sub.allow_extras(command.options.empty());
  for (const Option& option : command.options) {
    std::visit(AddOption{sub, option}, option.target)
        ->type_name(option.placeholder)
        ->required(option.required);
  }
}

int report(std::string_view problem, int status) {
  std::fflush(stdout);
  // Further lines are indented, so that a line feed in a name cannot start a message of its own.
  const char* margin = "error: ";
  for (const std::string_view line : split(problem, '\n')) {
    std::fputs(fmt::format("{}{}\n", std::exchange(margin, "  "), printable(line)).c_str(), stderr);
  }
  return status;
}

[[maybe_unused]] Command absent_command(const std::string& name, const std::string& option) {
  return {.name = name, .summary = "Not in this build", .run = [=] {
            fail("this build has no `{}`; use a full package, or build with -D{}=ON", name, option);
          }};
}

std::vector<Command> list_commands() {
  std::vector<Command> commands{inspect_command(), run_command(), bench_command(),
                                accuracy_command()};
#ifdef MOTORIC_HAS_SIM
  commands.insert(commands.end(), {sim_command(), train_command()});
#else
  for (const char* name : {"sim", "train"})
    commands.push_back(absent_command(name, "MOTORIC_BUILD_SIM"));
#endif
#ifdef MOTORIC_HAS_SERVER
  commands.push_back(serve_command());
#else
  commands.push_back(absent_command("serve", "MOTORIC_BUILD_OPENPI"));
#endif
  commands.insert(commands.end(), {replay_command(), verify_command(), diff_command(),
                                   convert_command(), export_command(), seal_command()});
  return commands;
}

int dispatch(int argc, char** argv) {
  const std::vector<Command> commands = list_commands();
  const std::string summary =
      "Runs and trains robot policies from JAX, straight from their checkpoints.";
  CLI::App app(summary, "motoric");
  app.set_version_flag("--version", "motoric " MOTORIC_VERSION);
  const auto add_printer = [&](const char* flag, const char* help, std::string text) {
    app.add_flag_callback(
           flag, [text = std::move(text)] { throw CLI::CallForVersion(text, 0); }, help)
        ->trigger_on_parse();
  };
  add_printer("--man-page", "Print the manual page, in roff",
              format_man_page(commands, summary, MOTORIC_VERSION));
  add_printer("--completion", "Print the completion script for bash", format_completion(commands));
  app.footer("`motoric COMMAND --help` says more. Exit status: 0 done, 1 failed, 2 wrong usage.");
  app.require_subcommand(1);
  std::vector<std::string> names;
  for (const Command& command : commands) {
    add_command(app, command);
    names.push_back(command.name);
  }

  if (argc < 2) {
    std::fputs(app.help().c_str(), stderr);
    return exit_wrong_usage;
  }
  const std::string first = argv[1];
  const auto command = std::ranges::find(commands, first, &Command::name);
  if (command == commands.end() && !first.starts_with('-')) {
    return report(fmt::format("there is no command '{}'; {}", first, suggest(first, names)),
                  exit_wrong_usage);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string subject = command == commands.end() ? "" : first + " ";
    return report(fmt::format("{}; see `motoric {}--help`", error.what(), subject),
                  exit_wrong_usage);
  }
  std::ranges::find(commands, app.get_subcommands().at(0)->get_name(), &Command::name)->run();
  if (std::fflush(stdout) != 0) fail("standard output cannot be written; check for a full disk");
  return 0;
}

}  // namespace
}  // namespace motoric::cli

int main(int argc, char** argv) {
  using namespace motoric::cli;
  try {
    return dispatch(argc, argv);
  } catch (const NegativeAnswer&) {
    return exit_failed;
  } catch (const std::bad_alloc&) {
    return report("out of memory; use a smaller batch, or a machine with more", exit_failed);
  } catch (const std::exception& error) {
    return report(error.what(), exit_failed);
  }
}
