#include "wire/api_key.h"

#include <algorithm>
#include <cstdlib>

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"

namespace motoric::wire {
namespace {

constexpr std::size_t max_key_bytes = 1024;

}  // namespace

void check_api_key(std::string_view key, std::string_view origin) {
  if (!key.empty() && key.size() <= max_key_bytes &&
      std::ranges::all_of(key, [](char c) { return c >= ' ' && c <= '~'; }))
    return;
  fail(
      "{}: must hold a key of 1 to {} ASCII characters on one line; `openssl rand -hex 32` makes "
      "one",
      origin, max_key_bytes);
}

std::optional<std::string> read_api_key(const std::filesystem::path& file) {
  const char* const variable = std::getenv(api_key_variable);
  if (file.empty() && variable == nullptr) return std::nullopt;
  const std::string text = file.empty() ? variable : read_text_file(file, 4 * max_key_bytes);
  check_api_key(trim(text), file.empty() ? api_key_variable : file.string());
  return std::string(trim(text));
}

}  // namespace motoric::wire
