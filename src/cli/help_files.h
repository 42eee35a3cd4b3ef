#pragma once

#include "cli/command.h"

/// What a package installs beside the command, made from the commands' own descriptions.
namespace motoric::cli {

std::string format_man_page(const std::vector<Command>& commands, std::string_view summary,
                            std::string_view version);
/// For bash, and for zsh after `bashcompinit`.
std::string format_completion(const std::vector<Command>& commands);

}  // namespace motoric::cli
