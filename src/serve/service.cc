#include "serve/service.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "checkpoint/digest.h"
#include "chunks/sources.h"
#include "core/text.h"

namespace motoric::serve {
namespace {

/// Of the settings, and of the sizes and times of the tree's files. Their content could take
/// minutes.
std::string fingerprint_of(const std::filesystem::path& path, const PolicyOptions& options) {
  namespace fs = std::filesystem;
  const fs::path tree = models::open_checkpoint(path, [](std::string_view) {}).location();
  std::set<std::string> facts;
  std::error_code ignored;
  const auto add = [&](const fs::path& file) {
    if (!fs::is_regular_file(file, ignored)) return;
    facts.insert(fmt::format("{} {}", fs::file_size(file, ignored),
                             fs::last_write_time(file, ignored).time_since_epoch().count()));
  };
  add(tree);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(tree, ignored))
    add(entry);
  for (const auto& [name, value] : options.settings)
    facts.insert(fmt::format("{}={}", name, value));
  const std::string text = join({facts.begin(), facts.end()}, "\n");
  return sha256(as_bytes(std::span(text))).substr(0, 16);
}

}  // namespace

void Exchange::note_keys_other_than(const std::vector<std::string>& known) {
  constexpr std::size_t most = 16;
  std::vector<std::string> ignored;
  for (const std::string_view key : request.keys()) {
    if (ignored.size() < most && std::ranges::count(known, key) == 0)
      ignored.push_back(wire::excerpt(key));
  }
  if (!ignored.empty()) reply.json("ignored_keys", ignored);
}

std::unique_ptr<Service> open_service(const std::filesystem::path& path, ServiceOptions options) {
  options.fingerprint = fingerprint_of(path, options.policy);
  if (chunks::takes_observation(path, options.policy)) return make_openpi_service(path, options);
  return make_entry_service(Policy::open(path, options.policy), options);
}

}  // namespace motoric::serve
