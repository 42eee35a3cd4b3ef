#include "serve/service.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "checkpoint/digest.h"
#include "control/compiled_policy.h"
#include "control/location.h"
#include "core/text.h"

namespace motoric::serve {

std::string fingerprint_of(const std::vector<std::filesystem::path>& sources,
                           const PolicyOptions& options) {
  namespace fs = std::filesystem;
  std::set<std::string> facts;
  std::error_code ignored;
  const auto add = [&](const fs::path& file) {
    if (!fs::is_regular_file(file, ignored)) return;
    facts.insert(fmt::format("{} {}", fs::file_size(file, ignored),
                             fs::last_write_time(file, ignored).time_since_epoch().count()));
  };
  for (const fs::path& source : sources) {
    add(source);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source, ignored))
      add(entry);
  }
  for (const auto& [name, value] : options.settings)
    facts.insert(fmt::format("{}={}", name, value));
  const std::string text = join({facts.begin(), facts.end()}, "\n");
  return sha256(as_bytes(std::span(text))).substr(0, 16);
}

void Exchange::note_keys_other_than(const std::vector<std::string>& known) {
  constexpr std::size_t most = 16;
  std::vector<std::string> ignored;
  for (const std::string_view key : request.keys()) {
    if (ignored.size() < most && std::ranges::count(known, key) == 0)
      ignored.push_back(wire::excerpt(key));
  }
  if (!ignored.empty()) reply.json("ignored_keys", ignored);
}

std::unique_ptr<Service> open_service(const std::filesystem::path& path,
                                      const ServiceOptions& options) {
  const Location location(path, options.policy.on_note);
  if (location.takes_observation(options.policy.entry))
    return make_openpi_service(location.local(), options);
  const OpenModel opened(location.local(), options.policy, {});
  return make_entry_service(CompiledPolicy::compile(opened, options.policy), options,
                            fingerprint_of(opened.sources(), options.policy));
}

}  // namespace motoric::serve
