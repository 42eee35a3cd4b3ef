#include "checkpoint/ocdbt/database.h"

#include <algorithm>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/limits.h"
#include "checkpoint/ocdbt/envelope.h"
#include "checkpoint/ocdbt/manifest.h"
#include "checkpoint/ocdbt/node.h"
#include "core/text.h"

namespace motoric::ocdbt {
namespace {

namespace fs = std::filesystem;

std::string read_envelope(const Extent& stored, std::string_view magic) {
  stored.require_present();
  limits::metadata_bytes.check(stored.size(), "its index");
  return decode_envelope(stored.read(stored.size()), magic);
}

Manifest read_manifest(const fs::path& file) {
  return parse_from(file, [&] {
    return decode_manifest(read_envelope(Extent::whole_file(file), manifest_magic));
  });
}

fs::path newest_numbered_manifest(const fs::path& folder) {
  constexpr std::string_view stem = "manifest.";
  std::string newest;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.size() == stem.size() + 16 && name.starts_with(stem) &&
        name.find_first_not_of("0123456789abcdef", stem.size()) == std::string::npos) {
      newest = std::max(newest, name);
    }
  }
  if (error || newest.empty()) {
    fail(
        "{}: refers to numbered manifests, but no manifest.<16 hex digits> is beside it; copy the "
        "checkpoint again",
        (folder / manifest_name).string());
  }
  return folder / newest;
}

/// Lists the entries of one database, in the order of their keys.
class TreeWalk {
 public:
  explicit TreeWalk(fs::path folder) : folder_(std::move(folder)) {}

  std::vector<Database::Entry> run() && {
    fs::path file = folder_ / manifest_name;
    Manifest manifest = read_manifest(file);
    if (manifest.numbered) {
      file = newest_numbered_manifest(folder_);
      manifest = read_manifest(file);
    }
    parse_from(file, [&] {
      if (manifest.numbered) malformed("a numbered manifest refers to numbered manifests");
      if (!manifest.root) return;
      visit(*manifest.root, resolve(manifest.files, ""), manifest.root_height, "");
    });
    return std::move(entries_);
  }

 private:
  struct File {
    SharedPath path;
    std::string base;  ///< what a node in this file inherits
  };

  /// Nodes may be shared between parents, so the size of the files does not bound the walk.
  void spend(std::size_t bytes) {
    spent_ += bytes;
    limits::index_bytes.check(spent_, "its index");
  }

  std::vector<File> resolve(const std::vector<DataFile>& table, const std::string& base) {
    std::vector<File> files;
    for (const DataFile& file : table) {
      const std::string relative = base + file.path;
      if (!stays_inside(relative)) {
        malformed("it names the file '{}', which is outside the checkpoint", printable(relative));
      }
      // std::filesystem keeps an object for each part of a path.
      spend(2 * relative.size() + (std::ranges::count(relative, '/') + 1) * sizeof(fs::path));
      files.push_back({std::make_shared<const fs::path>(folder_ / relative),
                       relative.substr(0, base.size() + file.base_length)});
    }
    return files;
  }

  void visit(const Reference& place, const std::vector<File>& table, unsigned height,
             const std::string& prefix) {
    const File& file = table[place.file];
    const Extent stored(file.path, place.offset, place.length);
    parse_from(*file.path, [&] {
      std::string body = read_envelope(stored, node_magic);
      spend(stored.size() + body.size());
      const Node node = decode_node(body);
      if (node.height != height) {
        malformed("a node has height {}, but should have {}", node.height, height);
      }
      const std::vector<File> files = resolve(node.files, file.base);
      if (height == 0) {
        collect(node, Extent::in_memory(file.path, std::move(body)), files, prefix);
        return;
      }
      for (const Node::Entry& child : node.entries) {
        spend(sizeof child + prefix.size() + child.key.size());
        visit(child.target, files, height - 1,
              prefix + child.key.substr(0, child.child_prefix_length));
      }
    });
  }

  void collect(const Node& leaf, const Extent& body, const std::vector<File>& files,
               const std::string& prefix) {
    for (const Node::Entry& entry : leaf.entries) {
      std::string key = prefix + entry.key;
      spend(sizeof(Database::Entry) + key.size());
      if (!entries_.empty() && key <= entries_.back().key) malformed("its keys are out of order");
      const auto [file, offset, length] = entry.target;
      entries_.push_back({std::move(key), entry.is_inline
                                              ? body.slice(offset, length)
                                              : Extent(files[file].path, offset, length)});
    }
  }

  fs::path folder_;
  std::vector<Database::Entry> entries_;
  std::size_t spent_ = 0;
};

}  // namespace

Database::Database(std::span<const fs::path> folders)
    : manifest_(folders.front() / manifest_name), entries_(TreeWalk(folders.front()).run()) {
  if (folders.size() == 1) return;
  for (const fs::path& folder : folders.subspan(1)) {
    std::ranges::move(TreeWalk(folder).run(), std::back_inserter(entries_));
  }
  std::ranges::sort(entries_, {}, &Entry::key);
}

std::optional<Extent> Database::find(std::string_view key) const {
  const auto entry = std::ranges::lower_bound(entries_, key, std::less{}, &Entry::key);
  if (entry == entries_.end() || entry->key != key) return std::nullopt;
  return entry->value;
}

std::string Database::explain_absent(std::string_view key) const {
  return fmt::format(
      "{}: its database lacks '{}', so the save is incomplete or mixes files of two checkpoints; "
      "copy it again, with the ocdbt.process_N folder of every host",
      manifest_.string(), key);
}

}  // namespace motoric::ocdbt
