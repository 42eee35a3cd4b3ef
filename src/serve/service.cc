#include "serve/service.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "chunks/sources.h"

namespace motoric::serve {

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
  if (chunks::takes_observation(path, options.policy)) return make_openpi_service(path, options);
  return make_entry_service(Policy::open(path, options.policy), options);
}

}  // namespace motoric::serve
