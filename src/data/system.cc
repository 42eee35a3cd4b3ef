#include "data/system.h"

#include <algorithm>
#include <cctype>

#include "core/error.h"
#include "core/text.h"
#include "core/yaml.h"

namespace motoric::data {
namespace {

using Kind = YamlNode::Kind;
using Signals = std::vector<Columns::Signal>;

constexpr std::size_t max_width = 1 << 20;
constexpr std::size_t max_image_side = 4096;
constexpr std::size_t max_cameras = 16;

std::size_t total_size(const Signals& signals) {
  std::size_t size = 0;
  for (const Columns::Signal& signal : signals) size += element_count(signal.shape);
  return size;
}

class Parser {
 public:
  explicit Parser(const std::string& source) : source_(source) {}

  Columns columns(const YamlNode& root) const {
    Columns columns{.proprio = signals(at(root, "proprio_obs"))};
    const YamlNode& actions = at(root, "actions");
    columns.actions = actions.children.size();
    if (actions.kind != Kind::list || columns.actions == 0)
      refuse(actions, "'actions' must list the actions, such as [{name: hip}, {name: knee}]");
    if (const YamlNode* command = find(root, "cmd"))
      columns.commands = count(at(*command, "dim"), 0);
    if (const YamlNode* extero = find(root, "extero_obs")) add_extero(*extero, columns);
    if (columns.proprio.empty() || columns.proprio_size() > max_width ||
        total_size(columns.extero) > max_width) {
      refuse(root, fmt::format("proprio_obs must have from 1 to {0} values, and extero_obs at most "
                               "{0}; check their 'types'",
                               format_count(max_width)));
    }
    return columns;
  }

 private:
  [[noreturn]] void refuse(const YamlNode& node, std::string_view problem) const {
    fail("{}:{}: {}", source_, node.line, problem);
  }

  static const YamlNode* find(const YamlNode& map, std::string_view key) {
    const YamlNode* const node = map.find(key);
    return node != nullptr && node->kind != Kind::null ? node : nullptr;
  }

  const YamlNode& at(const YamlNode& map, std::string_view key) const {
    const YamlNode* const node = find(map, key);
    if (node == nullptr) refuse(map, fmt::format("the key '{}' is missing; add it", key));
    return *node;
  }

  std::size_t count(const YamlNode& node, std::size_t least) const {
    const std::optional<std::uint64_t> value = parse_digits(node.text);
    if (!value || *value < least || *value > max_width) {
      refuse(node, fmt::format("'{}' is no size; write a whole number from {} to {}", node.text,
                               least, format_count(max_width)));
    }
    return *value;
  }

  Columns::Signal signal(const YamlNode& entry) const {
    Columns::Signal signal{at(entry, "name").text};
    const YamlNode& dim = at(entry, "dim");
    if (dim.kind != Kind::list) signal.shape = {count(dim, 1)};
    for (const YamlNode& size : dim.children) signal.shape.push_back(count(size, 1));
    if (signal.shape.empty() || signal.shape.size() > 3)
      refuse(dim, "write 'dim' as a size, as [length, width], or as [rows, columns, 3]");
    if (const YamlNode* noise = find(entry, "noise")) {
      const std::optional<double> deviation = parse_number(noise->text);
      if (!deviation) refuse(*noise, explain_bad_number(noise->text));
      if (*deviation < 0) refuse(*noise, "'noise' is a deviation; write 0 or more");
      signal.noise = *deviation;
    }
    return signal;
  }

  Signals signals(const YamlNode& section) const {
    Signals all;
    if (const YamlNode* types = find(section, "types")) {
      for (const YamlNode& entry : types->children) all.push_back(signal(entry));
    }
    return all;
  }

  void add_extero(const YamlNode& section, Columns& columns) const {
    columns.extero = signals(section);
    const auto is_camera = [](const Columns::Signal& signal) { return signal.shape.size() == 3; };
    if (std::ranges::none_of(columns.extero, is_camera)) return;
    const Shape image = columns.extero.front().shape;
    for (const Columns::Signal& camera : columns.extero) {
      if (camera.shape != image || image[2] != 3 || std::max(image[0], image[1]) > max_image_side ||
          columns.extero.size() > max_cameras) {
        refuse(section, fmt::format("give either maps, or up to {} colour cameras of one size "
                                    "[rows, columns, 3], with sides of at most {}",
                                    max_cameras, max_image_side));
      }
      columns.cameras.push_back(camera.name);
    }
    columns.images = {columns.cameras.size(), image[0], image[1], 3};
    columns.extero.clear();
  }

  const std::string& source_;
};

/// Maps, or cameras.
Signals extero_signals(const Columns& columns) {
  Signals signals = columns.extero;
  for (const std::string& name : columns.cameras)
    signals.push_back({name, Shape(columns.images.begin() + 1, columns.images.end())});
  return signals;
}

/// In quotes, so that no name is taken for a number or a flag.
std::string in_quotes(std::string_view name) {
  std::string text = "'";
  for (const char c : printable(name)) text.append(c == '\'' ? 2 : 1, c);
  return text + "'";
}

/// PyYAML takes 1e-05 for text.
std::string decimal(double number) {
  std::string text = fmt::format("{}", number);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

std::string format_types(const Signals& signals) {
  std::string text = signals.empty() ? "  types: []\n" : "  types:\n";
  for (const auto& [name, shape, noise] : signals) {
    text += fmt::format("  - dim: {}\n    name: {}\n    noise: {}\n",
                        shape.size() == 1 ? std::to_string(shape[0]) : format_shape(shape),
                        in_quotes(name), decimal(noise));
  }
  return text;
}

std::string list(const Signals& signals) {
  std::vector<std::string> words;
  for (const Columns::Signal& signal : signals)
    words.push_back(signal.name + " " + format_shape(signal.shape));
  return words.empty() ? "none" : join(words);
}

}  // namespace

std::size_t Columns::proprio_size() const { return total_size(proprio); }

std::size_t Columns::extero_size() const {
  return images.empty() ? total_size(extero) : element_count(images);
}

System parse_system(std::string text, const std::string& source) {
  const YamlNode root = parse_yaml(text, source);
  const YamlNode* const given = root.find("name");
  // It becomes part of a folder's name.
  std::string name = given != nullptr && !given->text.empty() ? given->text.substr(0, 64) : "robot";
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return {std::move(name), Parser(source).columns(root), std::move(text)};
}

System make_system(const std::string& name, const Columns& columns,
                   std::pair<double, double> action_noise) {
  std::string text = "actions:\n";
  for (std::size_t i = 0; i < columns.actions; ++i) {
    text += fmt::format("- max_noise: {}\n  min_noise: {}\n  name: action_{}\n",
                        decimal(action_noise.second), decimal(action_noise.first), i);
  }
  text += fmt::format("cmd:\n  dim: {}\nextero_obs:\n{}name: {}\nproprio_obs:\n{}",
                      columns.commands, format_types(extero_signals(columns)), in_quotes(name),
                      format_types(columns.proprio));
  return parse_system(std::move(text), "the system of " + name);
}

std::string describe(const Columns& columns) {
  return fmt::format("proprio_obs: {}; extero_obs: {}; {} actions; {} commands",
                     list(columns.proprio), list(extero_signals(columns)), columns.actions,
                     columns.commands);
}

}  // namespace motoric::data
