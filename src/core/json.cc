#include "core/json.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"

namespace motoric {
namespace {

constexpr std::size_t max_json_depth = 256;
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
    if ((c == '[' || c == '{') && ++depth > std::ptrdiff_t{max_json_depth}) {
      fail("{}: nests deeper than the limit of {} levels; check that it is the right file", source,
           max_json_depth);
    }
    if (quote) strict += '"';
    strict += text.substr(0, length);
    if (quote) strict += '"';
    text.remove_prefix(length);
  }
  return strict;
}

class Scanner final : public Json::json_sax_t {
 public:
  explicit Scanner(const JsonVisitor& visit) : visit_(visit) {}

  bool null() override { return value(nullptr); }
  bool boolean(bool flag) override { return value(flag); }
  bool number_integer(std::int64_t number) override { return value(number); }
  bool number_unsigned(std::uint64_t number) override { return value(number); }
  bool number_float(double number, const std::string& /*text*/) override { return value(number); }
  bool string(std::string& text) override { return value(text); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }  // JSON text has none
  bool start_object(std::size_t /*size*/) override { return enter(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) override { return enter(Json::value_t::array); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    path_.back() = name;
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    throw error;
  }

 private:
  struct Level {
    Json::value_t type;
    std::size_t members = 0;
  };

  void count_member() {
    if (levels_.empty()) return;
    Level& parent = levels_.back();
    if (parent.type == Json::value_t::array) path_.back() = std::to_string(parent.members);
    ++parent.members;
  }
  bool value(const Json& scalar) {
    count_member();
    visit_(path_, scalar);
    return true;
  }
  bool enter(Json::value_t type) {
    count_member();
    levels_.push_back({type});
    path_.emplace_back();
    return true;
  }
  bool leave() {
    path_.pop_back();
    if (levels_.back().members == 0) visit_(path_, Json(levels_.back().type));
    levels_.pop_back();
    return true;
  }

  const JsonVisitor& visit_;
  std::vector<std::string> path_;
  std::vector<Level> levels_;
};

/// Runs `parse` on the strict form of `text`, and explains its failure.
template <class Parse>
auto parse_strictly(std::string_view text, std::string_view source, const Parse& parse) {
  if (trim(text).starts_with('<')) {
    fail("{}: is an HTML page, not JSON, so its download failed; download it again", source);
  }
  try {
    return parse(to_strict_json(text, source));
  } catch (const Json::exception& error) {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);  // the library's own code for the error
    constexpr std::size_t longest_reason = 240;   // it quotes the last token, however long
    fail("{}: is not valid JSON ({}); mend it, or copy it again if it was cut short", source,
         reason.substr(0, longest_reason));
  }
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  return parse_strictly(text, source,
                        [](const std::string& strict) { return Json::parse(strict); });
}

void scan_json(std::string_view text, std::string_view source, const JsonVisitor& visit) {
  Scanner scanner(visit);
  parse_strictly(text, source,
                 [&](const std::string& strict) { Json::sax_parse(strict, &scanner); });
}

Json read_json_file(const std::filesystem::path& path) {
  return parse_json(read_text_file(path, max_file_bytes), path.string());
}

}  // namespace motoric
