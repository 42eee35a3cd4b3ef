#include "checkpoint/numpy/npz_file.h"

#include <algorithm>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/npz.h"
#include "checkpoint/numpy/npz_writer.h"
#include "checkpoint/numpy/typestr.h"
#include "core/text.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

// A member would show in NumPy as one more array, so the record is spread over the comments: the
// members' in order, and then the archive's. Joined, they are: mark, tree, line feed, digests,
// mark. Either mark demands the other, so no single flipped bit can turn checking off.
constexpr std::string_view mark = "(motoric)";
constexpr std::size_t comment_bytes = 65'000;

class NpzArray final : public ArraySource {
 public:
  NpzArray(std::shared_ptr<const NpzReader> reader, std::string name)
      : reader_(std::move(reader)), name_(std::move(name)) {}

  /// A zip's table of contents is at its end, so one that opened is whole.
  void list_extents(PresenceCheck& /*check*/, std::string_view /*leaf*/) const override {}
  Array read() const override { return reader_->read(name_); }
  ByteStream stream() const override { return reader_->stream(name_); }

 private:
  std::shared_ptr<const NpzReader> reader_;
  std::string name_;
};

/// To libzip, text with such a code is not UTF-8.
bool is_refused_in_names(unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; }

std::optional<flat::Record> record_in(std::string_view comments) {
  if (!comments.starts_with(mark) && !comments.ends_with(mark)) return std::nullopt;
  if (comments.size() < 2 * mark.size()) malformed("its record of the tree is cut short");
  comments = comments.substr(mark.size(), comments.size() - 2 * mark.size());
  const std::size_t end = comments.find('\n');
  return flat::Record{std::string(comments.substr(0, end)), std::string(comments.substr(end + 1))};
}

}  // namespace

flat::Opened open_npz_tree(const fs::path& file) {
  const auto reader = std::make_shared<const NpzReader>(file);
  TreeIndex arrays;
  for (const std::string& name : reader->names()) {
    arrays.push_back({reader->describe(name), std::make_shared<NpzArray>(reader, name)});
  }
  return parse_from(file,
                    [&] { return flat::decode(std::move(arrays), record_in(reader->comments())); });
}

void write_npz_tree(const fs::path& file, const OutputTree& tree,
                    std::vector<integrity::FileDigest> side_files) {
  integrity::TreeHasher hasher;
  for (const OutputLeaf& entry : tree) hasher.add(entry.leaf);
  // Zip has a checksum for each array.
  const std::string record =
      fmt::format("{}{}\n{}", mark, flat::encode_tree(tree),
                  integrity::encode_digests({hasher.result(), {}, std::move(side_files)}));
  std::string_view rest = record;
  std::vector<npy::OutputMember> members;
  for (const OutputLeaf& entry : tree) {
    if (!entry.leaf.is_array()) continue;
    if (!format_typestr(entry.leaf.dtype)) flat::refuse_dtype(entry.leaf, "NumPy");
    std::string name = join_path(entry.leaf.path);
    if (std::ranges::any_of(name, is_refused_in_names) || name.size() > comment_bytes) {
      unsupported("a zip file cannot hold the name '{}'", printable(name));
    }
    members.push_back({std::move(name), &entry, std::string(rest.substr(0, comment_bytes))});
    rest.remove_prefix(members.back().comment.size());
  }
  if (rest.size() > comment_bytes) unsupported("a string is too long for an .npz file");
  npy::write_archive(file, file, members, std::string(rest) += mark);
  flush(file);
}

}  // namespace motoric
