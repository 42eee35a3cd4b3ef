#include "checkpoint/npz.h"

#include <zip.h>

#include <array>
#include <ctime>
#include <deque>
#include <fstream>
#include <mutex>

#include "checkpoint/bytes/decompress.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/limits.h"
#include "checkpoint/numpy/npy.h"
#include "core/text.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view member_ending = ".npy";

struct Release {
  void operator()(zip_t* archive) const { zip_discard(archive); }
  void operator()(zip_file_t* member) const { zip_fclose(member); }
};
using Archive = std::unique_ptr<zip_t, Release>;

std::string describe_zip_error(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

Archive open_for_reading(const fs::path& path) {
  if (!entry_exists(path)) fail("{}: does not exist; check the path", path.string());
  require_file(path);
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code));
  const std::string reason = describe_zip_error(code);
  const Signature signature = signature_of_file(path);
  if (archive && signature != Signature::empty) return archive;

  if (code == ZIP_ER_OPEN) fail("{}: {}; check its permissions", path.string(), reason);
  if (signature == Signature::zip || explain_stand_in(signature)) {
    fail_damaged(path, code == ZIP_ER_NOZIP ? "it is cut short before its table of contents"
                                            : "libzip reports '" + reason + "'");
  }
  fail("{}: is {}; save the arrays under their names with numpy.savez(path, name=array)",
       path.string(),
       signature == Signature::npy     ? "a lone .npy array, not an .npz archive"
       : signature == Signature::empty ? "empty, not an .npz archive"
                                       : "not an .npz archive");
}

/// The decoded bytes of one file in an archive.
class Member {
 public:
  Member(zip_t* archive, zip_uint64_t index, std::uint64_t archive_bytes)
      : file_(zip_fopen_index(archive, index, 0)) {
    zip_stat_t status;
    if (!file_ || zip_stat_index(archive, index, 0, &status) != 0) {
      malformed("libzip reports '{}'", zip_strerror(archive));
    }
    if (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE) {
      unsupported("zip compression method {} is not one of NumPy's", status.comp_method);
    }
    const std::size_t ratio =
        status.comp_method == ZIP_CM_STORE ? 1 : greatest_ratio(Compression::deflate);
    if (status.comp_size > archive_bytes || status.size / ratio > status.comp_size) {
      malformed("it claims {} bytes, which the archive cannot hold", status.size);
    }
    size_ = status.size;
  }

  std::uint64_t size() const { return size_; }

  void read(std::span<std::byte> output) {
    while (!output.empty()) {
      const std::size_t count = read_some(output);
      if (count == 0) malformed("it is cut short");
      output = output.subspan(count);
    }
  }

  /// libzip compares the CRC only on reaching the end.
  void expect_end() {
    std::array<std::byte, 1> extra{};
    if (read_some(extra) != 0) malformed("it is longer than the archive says");
  }

 private:
  std::size_t read_some(std::span<std::byte> output) {
    constexpr std::size_t most = std::size_t{1} << 30U;  // zlib counts in 32 bits
    const zip_int64_t count = zip_fread(file_.get(), output.data(), std::min(output.size(), most));
    if (count < 0) malformed("libzip reports '{}'", zip_file_strerror(file_.get()));
    return count;
  }

  std::unique_ptr<zip_file_t, Release> file_;
  std::uint64_t size_ = 0;
};

Array read_npy(Member member) {
  std::string bytes(npy::preamble_bytes, '\0');
  member.read(std::as_writable_bytes(std::span(bytes)));
  bytes.resize(npy::header_size(bytes));
  member.read(std::as_writable_bytes(std::span(bytes)).subspan(npy::preamble_bytes));
  const npy::Header header = npy::decode_header(bytes);

  const std::size_t size = bytes.size() + checked_byte_size(header.type.dtype, header.shape);
  if (size != member.size()) {
    malformed("it has {} bytes, but {} {} needs {}", member.size(), dtype_name(header.type.dtype),
              format_shape(header.shape), size);
  }
  Array array = allocate_array(header.type.dtype, header.shape);
  member.read(array.bytes());
  member.expect_end();
  return npy::to_native(std::move(array), header);
}

/// The first day that zip can record. Zip keeps local time, so the bytes are alike in every zone.
std::time_t fixed_time() {
  std::tm time{.tm_hour = 12, .tm_mday = 1, .tm_year = 80, .tm_isdst = -1};
  return std::mktime(&time);
}

/// The header and the array must last until the archive is closed.
bool add_member(zip_t* archive, const std::string& name, std::string& header, const Array& array) {
  // libzip only reads the fragments, though it does not declare them const.
  auto* const elements = const_cast<std::byte*>(array.bytes().data());
  const std::array<zip_buffer_fragment_t, 2> fragments{{
      {reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
      {reinterpret_cast<zip_uint8_t*>(elements), array.bytes().size()},
  }};
  zip_source_t* const source =
      zip_source_buffer_fragment(archive, fragments.data(), array.size() > 0 ? 2 : 1, 0);
  if (source == nullptr) return false;
  const std::string file = name + std::string(member_ending);
  const zip_int64_t index = zip_file_add(archive, file.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    return false;
  }
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_mtime(archive, index, fixed_time(), 0) == 0;
}

[[noreturn]] void fail_to_write(const OutputFile& file, std::string_view reason) {
  fail("{}: cannot be written: {}; check the folder and the room on its disk", file.path().string(),
       reason);
}

void write_members(const OutputFile& file, const std::map<std::string, Array>& arrays) {
  std::deque<std::string> headers;
  int code = 0;
  Archive archive(zip_open(file.draft().c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code));
  if (!archive) fail_to_write(file, describe_zip_error(code));
  for (const auto& [name, array] : arrays) {
    try {
      headers.push_back(npy::encode_header(array.dtype(), array.shape()));
    } catch (const Unsupported& cause) {
      fail("{}: cannot hold '{}': {}; convert it first", file.path().string(), name, cause.what());
    }
    if (!add_member(archive.get(), name, headers.back(), array)) {
      fail_to_write(file, zip_strerror(archive.get()));
    }
  }
  if (zip_close(archive.get()) != 0) fail_to_write(file, zip_strerror(archive.get()));
  std::ignore = archive.release();  // closing freed it
}

/// libzip removes an archive that has no members, where NumPy leaves the closing record.
void write_empty_archive(const OutputFile& file) {
  constexpr std::array<char, 22> record{'P', 'K', 5, 6};
  std::ofstream stream(file.draft(), std::ios::binary);
  if (!stream.write(record.data(), record.size()).flush()) fail_to_write(file, "the write failed");
}

}  // namespace

struct NpzReader::Impl {
  fs::path path;
  Archive archive;
  std::uint64_t archive_bytes = 0;
  std::vector<std::string> names;
  std::map<std::string, zip_uint64_t> indices;
  std::mutex mutex;  ///< an archive has one position in its file
};

NpzReader::NpzReader(const fs::path& path) : impl_(std::make_unique<Impl>()) {
  impl_->path = path;
  impl_->archive = open_for_reading(path);
  std::error_code ignored;
  impl_->archive_bytes = fs::file_size(path, ignored);
  const zip_int64_t count = zip_get_num_entries(impl_->archive.get(), 0);
  for (zip_int64_t index = 0; index < count; ++index) {
    const char* const member = zip_get_name(impl_->archive.get(), index, 0);
    if (member == nullptr) fail_damaged(path, zip_strerror(impl_->archive.get()));
    std::string name = member;
    if (!name.ends_with(member_ending) || name.starts_with("__MACOSX/")) continue;
    name.resize(name.size() - member_ending.size());
    if (!impl_->indices.emplace(name, index).second) {
      fail("{}: holds two arrays called '{}'; save it again with one", path.string(), name);
    }
    impl_->names.push_back(std::move(name));
  }
}

NpzReader::NpzReader(NpzReader&&) noexcept = default;
NpzReader::~NpzReader() = default;

const std::vector<std::string>& NpzReader::names() const { return impl_->names; }

Array NpzReader::read(const std::string& name) const {
  const fs::path& path = impl_->path;
  const auto found = impl_->indices.find(name);
  if (found == impl_->indices.end()) {
    fail("{}: has no array '{}'; {}", path.string(), name, suggest(name, impl_->names));
  }
  const std::scoped_lock lock(impl_->mutex);
  try {
    return read_npy(Member(impl_->archive.get(), found->second, impl_->archive_bytes));
  } catch (const Malformed& cause) {
    fail_damaged(path, fmt::format("in the array '{}', {}", name, cause.what()));
  } catch (const Unsupported& cause) {
    if (limits::is_refusal(cause.what())) fail_unsupported(path, name_leaf(cause.what(), name));
    fail(
        "{}: the array '{}' cannot be read: {}; save it with numpy.savez as plain numbers, such "
        "as numpy.asarray(x, 'float32')",
        path.string(), name, cause.what());
  }
}

void write_npz(OutputFile& file, const std::map<std::string, Array>& arrays) {
  if (arrays.empty()) {
    write_empty_archive(file);
  } else {
    write_members(file, arrays);
  }
  file.commit();
}

}  // namespace motoric
