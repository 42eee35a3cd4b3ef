#include "checkpoint/orbax/side_files.h"

#include <nlohmann/json.hpp>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"
#include "core/json.h"

namespace motoric::orbax {
namespace {

using JsonPath = std::span<const std::string>;

std::string pointer_to(JsonPath path) {
  std::string pointer;
  for (const std::string& key : path) {
    if (&key != path.data()) pointer += '/';
    for (const char c : key) {
      pointer += c == '~' ? "~0" : c == '/' ? "~1" : std::string_view(&c, 1);
    }
  }
  return pointer;
}

}  // namespace

TextByName decode_strings(std::string_view text, std::string_view source) {
  TextByName strings;
  std::size_t name_bytes = 0;
  scan_json(text, source, [&](JsonPath path, const Json& value) {
    if (!value.is_string()) return;
    std::string name = pointer_to(path);
    name_bytes += name.size();
    limits::metadata_bytes.check(name_bytes, "the length of its names");
    limits::leaves.check(strings.size() + 1, "its tree");
    strings[std::move(name)] = value.get<std::string>();
  });
  return strings;
}

TextByName decode_prng_impls(std::string_view text, std::string_view source) {
  // {"array_metadatas": [{"array_metadata": {"param_name", "ext_metadata": {"random_key_impl"}}}]}
  TextByName names;  // both by position in the list
  TextByName impls;
  scan_json(text, source, [&](JsonPath path, const Json& value) {
    if (path.size() < 4 || !value.is_string()) return;
    if (path[3] == "param_name") value.get_to(names[path[1]]);
    if (path.back() == "random_key_impl") value.get_to(impls[path[1]]);
  });
  TextByName result;
  for (auto& [position, impl] : impls) result[names[position]] = std::move(impl);
  return result;
}

}  // namespace motoric::orbax
