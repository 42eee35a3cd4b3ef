#include "checkpoint/numpy/npz_writer.h"

#include <zip.h>

#include <algorithm>
#include <ctime>
#include <deque>
#include <fstream>
#include <optional>

#include "checkpoint/npz.h"
#include "checkpoint/numpy/archive.h"
#include "checkpoint/numpy/npy.h"

namespace motoric::npy {
namespace {

namespace fs = std::filesystem;

/// Feeds libzip one .npy file. No exception may pass through the library, so one waits in `error`.
class Source {
 public:
  Source(const OutputLeaf& array, std::exception_ptr& error)
      : array_(array), header_(encode_header(array.leaf.dtype, array.leaf.shape)), error_(error) {}

  static zip_int64_t serve(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& source = *static_cast<Source*>(self);
    try {
      return source.answer(command, {static_cast<std::byte*>(data), size});
    } catch (...) {
      source.error_ = std::current_exception();
      return -1;
    }
  }

 private:
  zip_int64_t answer(zip_source_cmd_t command, std::span<std::byte> data) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_OPEN:
        stream_ = array_.stream();
        rest_ = std::as_bytes(std::span(header_));
        return 0;
      case ZIP_SOURCE_READ: return read(data);
      case ZIP_SOURCE_CLOSE: stream_.reset(); return 0;
      case ZIP_SOURCE_STAT: return describe(*reinterpret_cast<zip_stat_t*>(data.data()));
      case ZIP_SOURCE_ERROR: {
        const zip_error_t error{.zip_err = ZIP_ER_READ};
        return zip_error_to_data(&error, data.data(), data.size());
      }
      default: return 0;
    }
  }

  zip_int64_t read(std::span<std::byte> output) {
    if (rest_.empty()) rest_ = stream_->next();
    const std::size_t count = std::min(output.size(), rest_.size());
    std::ranges::copy(rest_.first(count), output.begin());
    rest_ = rest_.subspan(count);
    return static_cast<zip_int64_t>(count);
  }

  zip_int64_t describe(zip_stat_t& status) const {
    zip_stat_init(&status);
    status.size = header_.size() + array_.leaf.byte_size();
    status.valid = ZIP_STAT_SIZE;
    return sizeof status;
  }

  const OutputLeaf& array_;
  std::string header_;
  std::exception_ptr& error_;
  std::optional<ArrayStream> stream_;
  std::span<const std::byte> rest_;
};

/// The first day that zip can record. Zip keeps local time, so the bytes are alike in every zone.
std::time_t fixed_time() {
  std::tm time{.tm_hour = 12, .tm_mday = 1, .tm_year = 80, .tm_isdst = -1};
  return std::mktime(&time);
}

bool add_member(zip_t* archive, const OutputMember& member, Source& content) {
  zip_source_t* const source = zip_source_function(archive, Source::serve, &content);
  if (source == nullptr) return false;
  const std::string file = member.name + std::string(member_ending);
  const zip_int64_t index = zip_file_add(archive, file.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    return false;
  }
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_mtime(archive, index, fixed_time(), 0) == 0 &&
         zip_file_set_comment(archive, index, member.comment.data(), member.comment.size(), 0) == 0;
}

[[noreturn]] void fail_to_write(const fs::path& file, std::string_view reason) {
  fail("{}: cannot be written: {}; check the folder and the room on its disk", file.string(),
       reason);
}

/// libzip removes an archive that has no members, where NumPy leaves the closing record.
bool write_empty_archive(const fs::path& file, std::string_view comment) {
  std::string record = "PK\5\6";
  record.resize(20);
  record += {static_cast<char>(comment.size() % 256), static_cast<char>(comment.size() / 256)};
  std::ofstream stream(file, std::ios::binary);
  return static_cast<bool>(stream << record << comment << std::flush);
}

}  // namespace

void write_archive(const fs::path& file, const fs::path& shown,
                   std::span<const OutputMember> members, std::string_view comment) {
  if (members.empty()) {
    if (!write_empty_archive(file, comment)) fail_to_write(shown, "the write failed");
    return;
  }
  std::exception_ptr error;
  std::deque<Source> sources;
  int code = 0;
  Archive archive(zip_open(file.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code));
  if (!archive) fail_to_write(shown, describe_zip_error(code));
  const bool is_written =
      std::ranges::all_of(members,
                          [&](const OutputMember& member) {
                            return add_member(archive.get(), member,
                                              sources.emplace_back(*member.array, error));
                          }) &&
      zip_set_archive_comment(archive.get(), comment.data(), comment.size()) == 0 &&
      zip_close(archive.get()) == 0;
  if (is_written) std::ignore = archive.release();  // closing freed it
  if (error) std::rethrow_exception(error);
  if (!is_written) fail_to_write(shown, zip_strerror(archive.get()));
}

}  // namespace motoric::npy

void motoric::write_npz(OutputFile& file, const std::map<std::string, Array>& arrays) {
  std::deque<OutputLeaf> leaves;
  std::vector<npy::OutputMember> members;
  for (const auto& [name, array] : arrays) {
    if (!format_typestr(array.dtype())) {
      fail("{}: cannot hold '{}': NumPy has no type {}; convert it first", file.path().string(),
           name, dtype_name(array.dtype()));
    }
    const std::shared_ptr<const Array> borrowed(std::shared_ptr<void>(), &array);
    leaves.push_back({{{}, LeafKind::numpy_array, array.dtype(), array.shape()},
                      [borrowed] { return stream_of(borrowed); }});
    members.push_back({name, &leaves.back()});
  }
  npy::write_archive(file.draft(), file.path(), members);
  file.commit();
}
