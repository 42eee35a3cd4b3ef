#include "checkpoint/io/side_file_writer.h"

#include <nlohmann/json.hpp>

#include "checkpoint/integrity/check.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/io/extent.h"
#include "checkpoint/store/store.h"
#include "core/json.h"
#include "core/text.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

void check_name(const fs::path& folder, const SideFile& file) {
  try {
    Json(file.name).dump();  // as the digests will
  } catch (const Json::type_error&) {
    fail("{}: the name of this side file is not UTF-8; rename it", printable(file.name));
  }
  if (!file.name.empty() && stays_inside(file.name)) return;
  fail("{}: the side file '{}' would lie outside it; give a relative name", folder.string(),
       file.name);
}

integrity::Hash write_content(const fs::path& place, const SideFile& file) {
  NewFile output(place);
  if (const auto* const source = std::get_if<fs::path>(&file.content)) {
    const NextBlock next = Extent::whole_file(*source).blocks();
    for (std::string_view block = next(); !block.empty(); block = next()) output.append(block);
  } else {
    output.append(std::get<std::string>(file.content));
  }
  output.finish();
  return integrity::hash_file(place);
}

}  // namespace

integrity::Hash write_side_file(const fs::path& folder, const SideFile& file) {
  check_name(folder, file);
  make_folders(folder, fs::path(file.name).parent_path());
  return write_content(folder / file.name, file);
}

FilesBeside::FilesBeside(const fs::path& folder, std::span<const SideFile> files) {
  for (const SideFile& file : files) {
    check_name(folder, file);
    const fs::path place = folder / file.name;
    const integrity::Hash hash = write_content(drafts_.emplace_back(place).path(), file);
    digests_.push_back({file.name, hash, file.is_needed});
    if (!entry_exists(place)) continue;
    if (integrity::hash_file(place) != hash) {
      fail(
          "{}: differs from the file of that name that this checkpoint needs, and may belong to "
          "another; save into a folder of its own, or remove that file",
          place.string());
    }
    drafts_.pop_back();
  }
}

void FilesBeside::commit() {
  for (Draft& draft : drafts_) draft.commit(false);
}

}  // namespace motoric
