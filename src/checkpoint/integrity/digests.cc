#include "checkpoint/integrity/digests.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/orbax/tree_metadata.h"
#include "checkpoint/store/store.h"
#include "core/json.h"
#include "core/text.h"

namespace motoric::integrity {
namespace {

constexpr std::string_view title = "motoric digests ";
constexpr std::string_view version = "1";
constexpr std::size_t hash_digits = 16;

std::string last_line(std::string_view body) {
  return fmt::format("end {:016x}\n", hash_text(body));
}

std::string_view take_word(std::string_view& text, char separator) {
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

Hash decode_hash(std::string_view digits) {
  Hash hash = 0;
  if (digits.size() != hash_digits ||
      std::from_chars(digits.begin(), digits.end(), hash, 16).ptr != digits.end()) {
    malformed("'{}' is not a digest", printable(digits.substr(0, 2 * hash_digits)));
  }
  return hash;
}

std::string decode_name(std::string_view literal) {
  const Json json = literal.starts_with('"') ? Json::parse(literal, nullptr, false) : Json();
  if (!json.is_string()) malformed("a file's name is not a JSON string");
  std::string name = json.get<std::string>();
  if (!is_within_reach(name)) {
    malformed("it names the file '{}', which is outside the checkpoint", printable(name));
  }
  return name;
}

}  // namespace

bool is_within_reach(std::string_view name) {
  for (int level = 0; level < 2 && name.starts_with("../"); ++level) name.remove_prefix(3);
  return stays_inside(name);
}

void TreeHasher::add(const Leaf& leaf) {
  std::string line;
  const auto field = [&](std::string_view text) {
    line += fmt::format("{}:{}", text.size(), text);
  };
  for (const Key& key : leaf.path) {
    line += key.is_index ? '#' : '/';
    field(key.name);
  }
  line += '=';
  field(leaf.kind == LeafKind::unreadable ? "" : orbax::value_type_of(leaf.kind));
  if (leaf.kind == LeafKind::string) field(leaf.text);
  if (leaf.is_array()) {
    field(dtype_name(leaf.dtype));
    field(leaf.prng_impl);
    for (const std::size_t size : leaf.shape) line += fmt::format(",{}", size);
  }
  line += '\n';
  hasher_.add(std::as_bytes(std::span(line)));
}

std::string normalise_text(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string result;
  for (std::size_t end = 0; (end = text.find("\r\n")) != std::string_view::npos;) {
    result += text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  return result += text;
}

std::string encode_digests(const Digests& digests) {
  std::string text = fmt::format("{}{}\ntree {:016x}\n", title, version, digests.tree);
  for (const auto& [name, hash, is_needed] : digests.files) {
    text += fmt::format("{} {:016x} {}\n", is_needed ? "file" : "spare", hash,
                        Json(name).dump(-1, ' ', true));
  }
  for (const Hash hash : digests.arrays) text += fmt::format("array {:016x}\n", hash);
  return text + last_line(text);
}

Digests decode_digests(std::string_view text) {
  const std::string normal = normalise_text(text);
  const std::size_t body_size = normal.size() - std::min(normal.size(), last_line("").size());
  std::string_view body = std::string_view(normal).substr(0, body_size);
  if (!normal.ends_with(last_line(body)) || !body.starts_with(title)) {
    malformed("the digests do not match their own checksum");
  }
  if (const auto found = take_word(body, '\n').substr(title.size()); found != version) {
    unsupported("the digests have version {}, and this release knows only {}", printable(found),
                version);
  }
  if (take_word(body, ' ') != "tree") malformed("the digests lack that of the tree");
  Digests digests{.tree = decode_hash(take_word(body, '\n'))};
  while (!body.empty()) {
    std::string_view line = take_word(body, '\n');
    const std::string_view kind = take_word(line, ' ');
    if (kind == "array") {
      digests.arrays.push_back(decode_hash(line));
    } else if (kind == "file" || kind == "spare") {
      const Hash hash = decode_hash(take_word(line, ' '));
      digests.files.push_back({decode_name(line), hash, kind == "file"});
    } else {
      malformed("the digests have a line of the unknown kind '{}'", printable(kind.substr(0, 32)));
    }
  }
  return digests;
}

}  // namespace motoric::integrity
