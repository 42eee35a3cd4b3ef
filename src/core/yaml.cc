#include "core/yaml.h"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace motoric {
namespace {

using enum YamlNode::Kind;

constexpr std::size_t max_yaml_depth = 32;
constexpr std::size_t max_values = 100'000;
constexpr std::size_t max_text_bytes = 4 << 20;

/// Where a text came from. Only a file has lines worth naming.
struct Origin {
  std::string_view name;
  bool is_file;

  [[noreturn]] void refuse(int line, std::string_view problem) const {
    fail("{}{}: {}", name, is_file ? fmt::format(":{}", line) : "", problem);
  }
};

/// Builds a tree from the parser's events. yaml-cpp's own tree would let a repeated key pass, and
/// lets aliases form cycles.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(Origin origin) : origin_(origin) {}

  YamlNode take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override { line_ = mark.line + 1; }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(null, mark, anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    open(scalar, mark, anchor).text = value;
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) refuse("this alias lies inside the value that it names");
    count_copy(found->second, open_.size());
    attach(found->second);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Unfinished {
    YamlNode node;
    YAML::anchor_t anchor;
    std::optional<YamlNode> key;  ///< of a map, while its value is being read
    std::set<std::string> keys;
    std::vector<YamlNode> merged;  ///< the entries of a map's `<<`
  };

  [[noreturn]] void refuse(std::string_view problem) const { origin_.refuse(line_, problem); }

  void count(const YamlNode& node, std::size_t depth) {
    bytes_ += node.key.size() + node.text.size();
    if (depth >= max_yaml_depth)
      refuse(fmt::format("values nest more than {} deep", max_yaml_depth));
    if (++values_ > max_values || bytes_ > max_text_bytes) {
      refuse(fmt::format("with its aliases expanded, this holds more than {} values or {}",
                         format_count(max_values), format_bytes(max_text_bytes)));
    }
  }

  void count_copy(const YamlNode& node, std::size_t depth) {
    count(node, depth);
    for (const YamlNode& child : node.children) count_copy(child, depth + 1);
  }

  YamlNode& open(YamlNode::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    line_ = mark.line + 1;
    YamlNode node{.kind = kind, .line = origin_.is_file ? line_ : 0};
    count(node, open_.size());
    return open_.emplace_back(Unfinished{std::move(node), anchor}).node;
  }

  void close() {
    Unfinished done = std::move(open_.back());
    open_.pop_back();
    for (YamlNode& entry : done.merged) {
      if (done.keys.insert(entry.key).second) done.node.children.push_back(std::move(entry));
    }
    if (done.anchor != YAML::NullAnchor) {
      count_copy(done.node, open_.size());
      anchored_[done.anchor] = done.node;
    }
    attach(std::move(done.node));
  }

  void attach(YamlNode node) {
    if (open_.empty()) {
      root_ = std::move(node);
    } else if (Unfinished& parent = open_.back(); parent.node.kind == list) {
      parent.node.children.push_back(std::move(node));
    } else if (!parent.key) {
      if (node.kind != scalar) refuse("a key must be a word; check the colons and commas");
      parent.key = std::move(node);
    } else {
      add_entry(parent, *std::exchange(parent.key, std::nullopt), std::move(node));
    }
  }

  void add_entry(Unfinished& parent, const YamlNode& key, YamlNode value) {
    line_ = key.line;
    if (key.text == "<<") return merge(parent, std::move(value));
    // {scale: 0,5} is a valid map, of `scale: 0` and an empty key `5`.
    if (value.kind == null && !parent.node.children.empty()) {
      const std::string& before = parent.node.children.back().text;
      if (parse_number(before + "." + key.text)) {
        refuse(explain_bad_number(before + "," + key.text));
      }
    }
    value.key = lower_case(trim(key.text));
    value.line = key.line;
    if (!parent.keys.insert(value.key).second) {
      refuse(fmt::format("the key '{}' is given twice; keep one", key.text));
    }
    parent.node.children.push_back(std::move(value));
  }

  void merge(Unfinished& parent, YamlNode value) {
    if (value.kind == scalar || value.kind == null) refuse("'<<' takes a map, or a list of maps");
    for (YamlNode& child : value.children) {
      if (value.kind == list) {
        merge(parent, std::move(child));
      } else {
        parent.merged.push_back(std::move(child));
      }
    }
  }

  Origin origin_;
  YamlNode root_;
  std::vector<Unfinished> open_;
  std::map<YAML::anchor_t, YamlNode> anchored_;
  int line_ = 1;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

/// `text` with line feeds for line ends, once it is free of what the parser would misread.
std::string clean_lines(std::string_view text, Origin origin) {
  std::string cleaned;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) cleaned += text[i] == '\r' ? '\n' : text[i];
  }
  int number = 0;
  for (const std::string_view line : split(cleaned, '\n')) {
    ++number;
    if (line.find('\0') != std::string_view::npos) {
      origin.refuse(number, "this is not text; check the path, or save the file as UTF-8");
    }
    if (line.starts_with("```")) origin.refuse(number, "this is Markdown's fence; remove the line");
    const std::size_t start = line.find_first_not_of(" \t");
    if (start == std::string_view::npos || line[start] == '#') continue;
    if (line.find('\t') < start) {
      origin.refuse(number, "the line is indented with a tab, which YAML forbids; use spaces");
    }
    if (line.substr(0, line.find('#')).find("\u00a0") != std::string_view::npos) {
      origin.refuse(number, "the line holds a no-break space (U+00A0); use plain spaces");
    }
  }
  return cleaned + '\n';
}

YamlNode parse(std::string_view text, Origin origin) {
  std::istringstream stream(clean_lines(text, origin));
  try {
    YAML::Parser parser(stream);
    TreeBuilder first(origin);
    parser.HandleNextDocument(first);
    TreeBuilder second(origin);
    parser.HandleNextDocument(second);
    if (const YamlNode extra = second.take(); extra.kind != null || parser) {
      origin.refuse(extra.line, "more follows the end of the YAML document; keep one document");
    }
    return first.take();
  } catch (const YAML::Exception& error) {
    origin.refuse(error.mark.line + 1,
                  fmt::format("this is not valid YAML ({}); check the indentation, brackets and "
                              "quotes, here and just before",
                              error.msg));
  }
}

/// What an override calls a list's item: its `name`, or else its `term`.
std::string item_name(const YamlNode& item) {
  const YamlNode* name = item.find("name");
  if (name == nullptr || name->kind != scalar) name = item.find("term");
  return name == nullptr ? "" : name->text;
}

std::size_t find_item(const YamlNode& items, std::string_view step, Origin origin) {
  const std::size_t size = items.children.size();
  if (const auto index = parse_digits(step)) {
    if (*index < size) return *index;
    origin.refuse(0, fmt::format("the list has {} items, counted from 0", size));
  }
  std::vector<std::string> names;
  std::vector<std::size_t> matches;
  for (std::size_t i = 0; i < size; ++i) {
    std::string name = item_name(items.children[i]);
    if (name.empty()) continue;
    if (lower_case(name) == lower_case(step)) matches.push_back(i);
    names.push_back(std::move(name));
  }
  if (matches.empty()) {
    origin.refuse(0, fmt::format("no item is named '{}'; {}", step, suggest(step, names)));
  }
  if (matches.size() > 1) {
    origin.refuse(0, fmt::format("items {} and {} are both named '{}'; give the index", matches[0],
                                 matches[1], step));
  }
  return matches[0];
}

/// The place of `step` among the children of `parent`. A map gains the key if it lacks it.
std::size_t find_or_add(YamlNode& parent, std::string_view step, Origin origin) {
  if (parent.kind == list) return find_item(parent, step, origin);
  if (parent.kind == scalar) {
    origin.refuse(0, fmt::format("'{}' is one value, with no part '{}'", parent.key, step));
  }
  parent.kind = map;
  const std::string key = lower_case(step);
  if (const YamlNode* found = parent.find(key)) return found - parent.children.data();
  parent.children.push_back({.key = key});
  return parent.children.size() - 1;
}

void emit_text(YAML::Emitter& out, const std::string& text) {
  // The emitter would leave these bare, where they are refused or misread.
  if (text.find("\u00a0") != std::string::npos || text.find_first_of("?:") != std::string::npos) {
    out << YAML::DoubleQuoted;
  }
  out << text;
}

/// A list of scalars, and an item of a list, each take one line.
void emit(YAML::Emitter& out, const YamlNode& node, bool is_item) {
  if (node.kind == scalar) return emit_text(out, node.text);
  if (node.kind == null) {
    out << YAML::Null;
    return;
  }
  const auto is_map = [](const YamlNode& child) { return child.kind == map; };
  const bool is_list = node.kind == list;
  if (is_item || node.children.empty() ||
      (is_list && std::ranges::none_of(node.children, is_map))) {
    out << YAML::Flow;
  }
  out << (is_list ? YAML::BeginSeq : YAML::BeginMap);
  for (const YamlNode& child : node.children) {
    if (!is_list) emit_text(out, child.key);
    emit(out, child, is_list);
  }
  out << (is_list ? YAML::EndSeq : YAML::EndMap);
}

}  // namespace

const YamlNode* YamlNode::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &YamlNode::key);
  return found == children.end() ? nullptr : &*found;
}

YamlNode parse_yaml(std::string_view text, std::string_view source) {
  return parse(text, {source, true});
}

std::string format_yaml(const YamlNode& root) {
  YAML::Emitter out;
  emit(out, root, false);
  return std::string(out.c_str(), out.size()) + '\n';
}

void override_value(YamlNode& root, std::string_view path, std::string_view value) {
  const std::string name = fmt::format("--set {}", path);
  const Origin origin{name, false};
  const std::vector<std::string_view> steps = split(path, '.');
  if (steps.size() > max_yaml_depth) origin.refuse(0, "the path is too long");
  if (trim(value).empty()) origin.refuse(0, "no value is given; give one, or null to remove it");

  YamlNode* parent = &root;
  for (std::size_t i = 0; i + 1 < steps.size(); ++i) {
    const std::size_t place = find_or_add(*parent, steps[i], origin);
    parent = &parent->children[place];
  }
  const std::size_t place = find_or_add(*parent, steps.back(), origin);
  YamlNode& target = parent->children[place];
  YamlNode given = parse(trim(value), origin);
  if (given.kind != null) {
    given.key = target.key;
    target = std::move(given);
  } else if (target.kind != null) {
    parent->children.erase(parent->children.begin() + static_cast<std::ptrdiff_t>(place));
  } else {
    origin.refuse(0, "the file has no such key to remove");
  }
}

}  // namespace motoric
