#include "bundle.h"

#include <cstring>
#include <fstream>

#include "checkpoint/bytes/crc32c.h"
#include "checkpoint/integrity/digests.h"
#include "checkpoint/ocdbt/envelope.h"
#include "core/error.h"

namespace motoric::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t npos = std::string_view::npos;

/// Stricter than the reader's own rule, which is under test.
bool is_harmless(std::string_view path) {
  constexpr std::size_t longest = 200;
  return !path.empty() && path.size() <= longest && !path.starts_with('/') &&
         path.find("..") == npos && path.find('\0') == npos;
}

}  // namespace

Bundle parse_bundle(std::string_view input) {
  constexpr std::string_view mark = "\n@@@ ";
  constexpr std::size_t most_files = 32;
  Bundle bundle;
  for (std::size_t at = input.find(mark); at != npos && bundle.size() < most_files;) {
    const std::size_t start = at + mark.size();
    at = input.find(mark, start);
    const std::string_view part = input.substr(start, at - start);
    const std::size_t line_end = part.find('\n');
    const std::string_view path = part.substr(0, line_end);
    if (line_end != npos && is_harmless(path)) bundle.emplace(path, part.substr(line_end + 1));
  }
  return bundle;
}

std::string mend_envelopes(std::string bytes) {
  constexpr std::size_t shortest = 18;
  for (const std::string_view magic : {ocdbt::node_magic, ocdbt::manifest_magic}) {
    for (std::size_t at = bytes.find(magic); at != npos; at = bytes.find(magic, at + 1)) {
      const std::uint64_t left = bytes.size() - at;
      if (left < shortest) break;
      char* const length_field = &bytes[at + magic.size()];
      std::uint64_t length = 0;
      std::memcpy(&length, length_field, sizeof length);
      if (magic == ocdbt::manifest_magic || length < shortest || length > left) length = left;
      std::memcpy(length_field, &length, sizeof length);
      const std::size_t covered = length - sizeof(std::uint32_t);
      const std::uint32_t checksum = crc32c(std::string_view(bytes).substr(at, covered));
      std::memcpy(&bytes[at + covered], &checksum, sizeof checksum);
    }
  }
  return bytes;
}

std::string mend_digests(std::string_view text) {
  const std::string body = integrity::normalise_text(text.substr(0, text.rfind("end ")));
  return fmt::format("{}end {:016x}\n", body, integrity::hash_text(body));
}

void write_bundle(const Bundle& bundle, const fs::path& folder) {
  fs::remove_all(folder);
  fs::create_directories(folder);
  for (const auto& [path, content] : bundle) {
    std::error_code ignored;  // one path may need a folder where another made a file
    fs::create_directories((folder / path).parent_path(), ignored);
    std::ofstream(folder / path, std::ios::binary)
        << (path.ends_with(integrity::digests_name) ? mend_digests(content)
                                                    : mend_envelopes(content));
  }
}

}  // namespace motoric::fuzz
