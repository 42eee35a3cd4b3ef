#include "core/file.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/error.h"
#include "core/text.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10U == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10U == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U | (unit(at) & 0x3ffU));
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail("{}: cannot be opened: {}; check the path", path.string(), std::strerror(errno));
  std::string content;
  std::array<char, 1 << 16> block;
  while (std::feof(file.get()) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) {
      fail("{}: cannot be read: {}; check the path", path.string(), std::strerror(errno));
    }
    if (content.size() > max_bytes) {
      fail("{}: is larger than {}, the limit for such a file; check that it is the right one",
           path.string(), format_bytes(max_bytes));
    }
  }
  return content;
}

std::string read_text_file(const fs::path& path, std::size_t max_bytes) {
  std::string text = read_file(path, max_bytes);
  if (text.starts_with("version https://git-lfs.github.com/spec/")) {
    fail("{}: is a Git LFS pointer, not the file itself; run `git lfs pull`", path.string());
  }
  if (text.starts_with("\xef\xbb\xbf")) return text.substr(3);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return from_utf16(std::string_view(text).substr(2), text[0] == '\xfe');
  }
  return text;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (!path_.has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
    fail("{}: is a folder or a device; name a file to write", path_.string());
  }
  // The ending stays last, since encoders choose the format by it.
  draft_ = path_.parent_path() / fmt::format(".{}.{}", getpid(), path_.filename().string());
  if (!File(std::fopen(draft_.c_str(), "wbe"))) {
    fail("{}: cannot be written: {}; check that its folder exists and is writable", path_.string(),
         std::strerror(errno));
  }
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(draft_, ignored);
}

void OutputFile::commit() {
  std::error_code error;
  fs::rename(draft_, path_, error);
  if (error) fail("{}: cannot be written: {}", path_.string(), error.message());
}

}  // namespace motoric
