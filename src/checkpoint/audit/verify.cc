#include "checkpoint/audit/verify.h"

#include <array>
#include <unordered_set>

#include "checkpoint/audit/content_digest.h"
#include "checkpoint/orbax/locate.h"
#include "core/progress.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

class TreeCheck {
 public:
  TreeReport run(const fs::path& location, const Notes& notes) && {
    report_.location = location;
    try {
      read_all(Checkpoint::open(location, notes, [&](const Error& error) { record(error); }));
    } catch (const Error& error) {
      record(error);
    }
    if (report_.damage.empty()) report_.digest = digest_.finish();
    return std::move(report_);
  }

 private:
  /// Many leaves may fail for one cause, in the same words.
  void record(const Error& error) {
    if (recorded_.insert(error.what()).second) report_.damage.emplace_back(error.what());
  }

  void read_all(const Checkpoint& checkpoint) {
    ProgressBar progress("verifying", content_bytes(checkpoint));
    for (const NamedLeaf& entry : content_of(checkpoint)) {
      try {
        read_leaf(checkpoint, entry, progress);
      } catch (const Error& error) {
        record(error);
      }
    }
  }

  void read_leaf(const Checkpoint& checkpoint, const NamedLeaf& entry, ProgressBar& progress) {
    const Leaf& leaf = *entry.leaf;
    checkpoint.check_present(std::array{&leaf});  // names every absent chunk, and not just one
    NonFiniteCount count;
    digest_.add(checkpoint, entry, [&](std::span<const std::byte> piece) {
      count.add(leaf.dtype, piece);
      progress.advance(piece.size());
    });
    if (count.any()) report_.non_finite.push_back({leaf, count});
    report_.arrays += leaf.is_array() ? 1 : 0;
    report_.bytes += leaf.byte_size();
  }

  TreeReport report_;
  ContentDigest digest_;
  std::unordered_set<std::string> recorded_;
};

}  // namespace

Verification verify(const fs::path& path, const Notes& notes, bool needs_choice) {
  const orbax::Location location = orbax::locate(path, notes, !needs_choice);
  Verification result{{TreeCheck().run(location.path, notes)}, location.older_step};
  for (const fs::path& item : location.other_items) {
    result.trees.push_back(TreeCheck().run(item, notes));
  }
  return result;
}

}  // namespace motoric
