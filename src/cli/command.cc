#include "cli/command.h"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace motoric::cli {

std::vector<Option> ModelArguments::options_with(std::vector<Option> own) {
  own.insert(own.begin(), {"PATH", "", "A checkpoint's run, step or item folder", &path, true});
  own.push_back({"--set", "KEY=VALUE",
                 "A setting, in place of the saved one; `inspect` lists them. May be repeated",
                 &settings});
  own.push_back(expect_option(expect));
  own.push_back({"--threads", "N", "Threads that share each step", Count{&threads, 1, 1024}});
  own.push_back(json_option(json));
  return own;
}

PolicyOptions ModelArguments::policy_options(const std::string& entry) const {
  return {.entry = entry, .settings = settings, .expect = expect};
}

Option entry_option(std::string& entry) {
  return {"--entry", "NAME", "The function to call; otherwise the one that acts", &entry};
}

Option expect_option(std::string& digest) {
  return {"--expect", "DIGEST", "Fail unless the tree has this digest, as `verify` prints it",
          Digest{&digest}};
}

Option json_option(bool& json) {
  return {"--json", "", "Print one JSON object instead of text", &json};
}

void print_json(const nlohmann::ordered_json& object) {
  // Escaping all but ASCII keeps names from a file from steering the terminal.
  std::puts(object.dump(2, ' ', true, Json::error_handler_t::replace).c_str());
}

}  // namespace motoric::cli
