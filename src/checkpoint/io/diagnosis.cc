#include "checkpoint/io/diagnosis.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "checkpoint/limits.h"
#include "core/text.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::size_t signature_bytes = 264;  // reaches tar's mark
constexpr std::size_t longest_lfs_pointer = 200;

/// A sentence on the download that left `file` unfinished, if there are signs of one.
std::string mention_partial_download(const fs::path& file) {
  for (const char* ending : {".gstmp", "_.gstmp", ".incomplete", ".part"}) {
    if (const fs::path partial = file.string() + ending; entry_exists(partial)) {
      return fmt::format(" ({} beside it is an unfinished download)", partial.filename().string());
    }
  }
  return {};
}

/// Whether `file` lies beside the absent `folder`, with backslashes in place of its slashes.
bool has_flattened_twin(const fs::path& file, const fs::path& folder) {
  std::string name = file.lexically_relative(folder.parent_path());
  std::ranges::replace(name, '/', '\\');
  return entry_exists(folder.parent_path() / name);
}

std::string explain_absence(const fs::path& file, std::uint64_t needed_bytes) {
  std::error_code error;
  if (const fs::path target = fs::read_symlink(file, error); !error) {
    return fmt::format(
        "is a symbolic link to {}, which does not exist; copy the checkpoint with its links "
        "followed (cp -rL), or download it again",
        target.string());
  }
  fs::path folder;  // the highest one that is absent
  for (fs::path up = file.parent_path(); up.has_relative_path() && !fs::exists(up, error);
       up = up.parent_path()) {
    folder = up;
  }
  const std::string need =
      needed_bytes > 0 ? fmt::format(", and {} bytes of it are needed", format_count(needed_bytes))
                       : "";
  if (folder.empty()) {
    return fmt::format("is absent{}{}; copy or download the checkpoint again", need,
                       mention_partial_download(file));
  }
  if (has_flattened_twin(file, folder)) return fmt::format("is absent, but {}", flat_names_advice);
  const bool per_process = folder.filename().string().starts_with("ocdbt.process_");
  return fmt::format("is absent with the whole folder {}/{}; {}", folder.string(), need,
                     per_process ? "copy that folder too, from the host that saved it"
                                 : "copy the checkpoint again, with all its folders");
}

std::optional<std::string> explain_shortfall(const fs::path& file, std::uint64_t needed_bytes) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return explain_absence(file, needed_bytes);
    return fmt::format("cannot be opened: {}; check the path and its permissions",
                       std::strerror(errno));
  }
  if (!S_ISREG(status.st_mode)) return "is not a regular file; check the path";
  const auto size = static_cast<std::uint64_t>(status.st_size);
  const bool too_short = size < needed_bytes;
  // A pointer can be just as long as the uncompressed chunk that it stands for.
  if (too_short || size <= longest_lfs_pointer) {
    if (const auto stand_in = explain_stand_in(signature_of_file(file))) {
      return std::string(*stand_in);
    }
  }
  if (!too_short) return std::nullopt;
  return fmt::format(
      "is cut short: it has {} bytes, but {} are needed{}; copy or download it again, in binary "
      "mode",
      format_count(size), format_count(needed_bytes), mention_partial_download(file));
}

}  // namespace

Signature signature_of_bytes(std::string_view start) {
  if (start.empty()) return Signature::empty;
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  if (start.starts_with("version https://git-lfs.github.com/spec/")) return Signature::lfs_pointer;
  const std::string text = lower_case(trim(start.substr(0, signature_bytes)));
  for (const std::string_view tag : {"<!doctype html", "<html", "<?xml"}) {
    if (text.starts_with(tag)) return Signature::html;
  }
  if (start.starts_with("\x93NUMPY")) return Signature::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return Signature::zip;
  for (const std::string_view mark :
       {"\x1f\x8b"sv, "\x28\xb5\x2f\xfd"sv, "\xfd\x37zXZ"sv, "7z\xbc\xaf"sv, "BZh"sv}) {
    if (start.starts_with(mark)) return Signature::other_archive;
  }
  if (start.size() > 257 && start.substr(257).starts_with("ustar")) return Signature::other_archive;
  if (start.empty()) return Signature::unknown;

  const auto first = static_cast<unsigned char>(start[0]);
  if (first == 0x80 && start.size() > 1 && start[1] >= 2 && start[1] <= 5) return Signature::pickle;
  const bool container = (first >= 0x80 && first <= 0x9f) || (first >= 0xdc && first <= 0xdf);
  const bool extension = (first >= 0xc7 && first <= 0xc9) || (first >= 0xd4 && first <= 0xd8);
  return container || extension ? Signature::msgpack_tree : Signature::unknown;
}

Signature signature_of_file(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return Signature::unknown;
  std::ifstream stream;
  stream.rdbuf()->pubsetbuf(nullptr, 0);
  stream.open(file, std::ios::binary);
  if (!stream) return Signature::unknown;
  std::array<char, signature_bytes> start{};
  stream.read(start.data(), start.size());
  return signature_of_bytes({start.data(), static_cast<std::size_t>(stream.gcount())});
}

std::optional<std::string_view> explain_stand_in(Signature signature) {
  if (signature == Signature::lfs_pointer) {
    return "is a Git LFS pointer, not the file itself; run `git lfs pull`";
  }
  if (signature == Signature::html) {
    return "is an HTML page, so its download failed; download it again";
  }
  return std::nullopt;
}

std::optional<std::string> find_shortfall(const fs::path& file, std::uint64_t needed_bytes) {
  const std::optional<std::string> problem = explain_shortfall(file, needed_bytes);
  if (!problem) return std::nullopt;
  return fmt::format("{}: {}", file.string(), *problem);
}

void require_file(const fs::path& file, std::uint64_t needed_bytes) {
  if (const auto shortfall = find_shortfall(file, needed_bytes)) throw Error(*shortfall);
}

bool entry_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

std::string name_leaf(std::string_view message, std::string_view leaf) {
  return fmt::format("{} (needed for the leaf '{}')", message, printable(leaf));
}

void fail_damaged(const fs::path& file, std::string_view cause) {
  if (const auto stand_in = explain_stand_in(signature_of_file(file))) {
    fail("{}: {}", file.string(), *stand_in);
  }
  fail(
      "{}: is damaged: {}{}; copy or download it again, in binary mode (git's autocrlf and "
      "text-mode transfers change such files)",
      file.string(), cause, mention_partial_download(file));
}

void fail_unsupported(const fs::path& file, std::string_view cause) {
  if (limits::is_refusal(cause)) fail("{}: cannot be read: {}", file.string(), cause);
  fail(
      "{}: cannot be read: {}; unless it is damaged, load it in Python and save it again with "
      "the default options",
      file.string(), cause);
}

}  // namespace motoric
