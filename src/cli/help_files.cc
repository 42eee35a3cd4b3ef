#include "cli/help_files.h"

#include "core/text.h"

namespace motoric::cli {
namespace {

bool is_positional(const Option& option) { return !option.name.starts_with('-'); }

std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '.' && (escaped.empty() || escaped.back() == '\n')) escaped += "\\&";
    escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
  }
  return escaped;
}

std::string describe_in_roff(const Command& command) {
  std::string usage = "motoric " + command.name;
  std::string options;
  for (const Option& option : command.options) {
    if (is_positional(option))
      usage += option.required ? " " + option.name : " [" + option.name + "]";
    options += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option.name),
                           roff(option.placeholder), roff(option.help));
  }
  return fmt::format(".SS \"{}\"\n{}.\n{}.PP\n.nf\n{}\n.fi\n", usage, roff(command.summary),
                     options, roff(command.examples));
}

}  // namespace

std::string format_man_page(const std::vector<Command>& commands, std::string_view summary,
                            std::string_view version) {
  std::string page = fmt::format(
      ".\\\" -*- coding: UTF-8 -*-\n.TH MOTORIC 1 \"\" \"motoric {}\"\n"
      ".SH NAME\nmotoric \\- run and train robot policies from JAX\n"
      ".SH SYNOPSIS\n\\fBmotoric\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n"
      ".SH DESCRIPTION\n{}\n.SH COMMANDS\n",
      version, roff(summary));
  for (const Command& command : commands) page += describe_in_roff(command);
  return page +
         ".SH EXIT STATUS\n0 if it is done, 1 if it failed or found a difference, and 2 for wrong "
         "usage.\n.SH SEE ALSO\nThe manual, in \\fIshare/motoric/docs\\fR.\n";
}

std::string format_completion(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> flags{"--help"};
    for (const Option& option : command.options) {
      if (!is_positional(option)) flags.push_back(option.name);
    }
    cases += fmt::format("      {}) words='{}' ;;\n", command.name, join(flags, " "));
  }
  return fmt::format(R"(# Completes motoric's commands and flags, and otherwise file names.
_motoric() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  elif [[ $current == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _motoric motoric
)",
                     join(names, " "), cases);
}

}  // namespace motoric::cli
