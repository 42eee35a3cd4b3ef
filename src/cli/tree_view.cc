#include "cli/tree_view.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/text.h"

namespace motoric::cli {
namespace {

struct Branch {
  std::map<std::string, Branch, bool (*)(std::string_view, std::string_view)> children{
      natural_less};
  std::size_t bytes = 0;
  std::string content;  ///< of a leaf
  std::string remark;
};

struct Line {
  std::string label;
  const Branch* branch;
};

/// A branch with only one child shares its line.
void list_children(const Branch& parent, const std::string& margin, std::vector<Line>& lines) {
  std::size_t left = parent.children.size();
  for (const auto& [key, child] : parent.children) {
    std::string name = key;
    const Branch* branch = &child;
    for (; branch->children.size() == 1; branch = &branch->children.begin()->second) {
      name += "/" + branch->children.begin()->first;
    }
    const bool is_last = --left == 0;
    lines.push_back({margin + (is_last ? "└─ " : "├─ ") + printable(name), branch});
    list_children(*branch, margin + (is_last ? "   " : "│  "), lines);
  }
}

std::size_t code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string_view empty_node_name(LeafKind kind) {
  if (kind == LeafKind::empty_dict) return "Dict";
  if (kind == LeafKind::empty_list) return "List";
  return kind == LeafKind::empty_tuple ? "Tuple" : "None";
}

std::string describe_leaf(const Leaf& leaf) {
  constexpr std::size_t longest_quote = 48;
  if (leaf.is_empty())
    return leaf.kind == LeafKind::none ? "None"
                                       : fmt::format("empty {}", empty_node_name(leaf.kind));
  if (leaf.kind == LeafKind::unreadable) return "unreadable";
  if (leaf.kind == LeafKind::string) {
    return fmt::format("\"{}{}\"", printable(leaf.text.substr(0, longest_quote)),
                       leaf.text.size() > longest_quote ? "…" : "");
  }
  return fmt::format("{} {}{}", dtype_name(leaf.dtype), format_shape(leaf.shape),
                     leaf.prng_impl.empty() ? "" : " key");
}

std::string draw_tree(std::span<const Leaf> leaves,
                      const std::function<Caption(std::size_t)>& caption) {
  Branch root;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Leaf& leaf = leaves[i];
    Caption text = caption(i);
    Branch* branch = &root;
    for (const Key& key : leaf.path.empty() ? Path{{"(root)"}} : leaf.path) {
      branch = &branch->children[key.name];
      branch->bytes += text.bytes;
    }
    branch->content = std::move(text.content);
    branch->remark = std::move(text.remark);
  }
  std::vector<Line> lines;
  list_children(root, "  ", lines);

  constexpr std::size_t widest_column = 72;
  std::size_t label_width = 0;
  std::size_t content_width = 0;
  for (const auto& [label, branch] : lines) {
    label_width = std::clamp(code_points(label), label_width, widest_column);
    content_width = std::clamp(code_points(branch->content), content_width, widest_column);
  }
  std::string text;
  for (const auto& [label, branch] : lines) {
    text += fmt::format("{:<{}}  {:<{}}  {:>10}  {}", label, label_width, branch->content,
                        content_width, branch->bytes > 0 ? format_bytes(branch->bytes) : "",
                        branch->remark);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace motoric::cli
