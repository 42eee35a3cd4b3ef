#include "core/json.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"

namespace motoric {
namespace {

constexpr std::size_t max_depth = 256;
constexpr std::size_t max_file_bytes = std::size_t{256} << 20U;

/// The length of the string literal that starts `text`, quotes included.
std::size_t literal_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

/// Quotes Python's non-finite numbers, and checks the depth on the way.
std::string to_strict_json(std::string_view text, std::string_view source) {
  std::string strict;
  strict.reserve(text.size());
  std::ptrdiff_t depth = 0;
  while (!text.empty()) {
    const char c = text[0];
    std::size_t length = c == '"' ? literal_length(text) : 1;
    bool quote = false;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (c == word[0] && text.starts_with(word)) {
        length = word.size();
        quote = true;
      }
    }
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > std::ptrdiff_t{max_depth}) {
      fail("{}: nests deeper than the limit of {} levels; check that it is the right file", source,
           max_depth);
    }
    if (quote) strict += '"';
    strict += text.substr(0, length);
    if (quote) strict += '"';
    text.remove_prefix(length);
  }
  return strict;
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  if (trim(text).starts_with('<')) {
    fail("{}: is an HTML page, not JSON, so its download failed; download it again", source);
  }
  try {
    return Json::parse(to_strict_json(text, source));
  } catch (const Json::exception& error) {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);  // the library's own code for the error
    constexpr std::size_t longest_reason = 240;   // it quotes the last token, however long
    fail("{}: is not valid JSON ({}); mend it, or copy it again if it was cut short", source,
         reason.substr(0, longest_reason));
  }
}

Json read_json_file(const std::filesystem::path& path) {
  return parse_json(read_text_file(path, max_file_bytes), path.string());
}

}  // namespace motoric
