#include "checkpoint/npz.h"

#include <array>
#include <mutex>

#include "checkpoint/bytes/decompress.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/limits.h"
#include "checkpoint/numpy/archive.h"
#include "checkpoint/numpy/npy.h"
#include "core/text.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

using npy::Archive;
using npy::member_ending;

Archive open_for_reading(const fs::path& path) {
  if (!entry_exists(path)) fail("{}: does not exist; check the path", path.string());
  require_file(path);
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code));
  const std::string reason = npy::describe_zip_error(code);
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

  std::unique_ptr<zip_file_t, npy::Release> file_;
  std::uint64_t size_ = 0;
};

/// Leaves the member at its first element.
npy::Header read_header(Member& member, npy::Elements elements = npy::Elements::numbers) {
  std::string bytes(npy::preamble_bytes, '\0');
  member.read(std::as_writable_bytes(std::span(bytes)));
  bytes.resize(npy::header_size(bytes));
  member.read(std::as_writable_bytes(std::span(bytes)).subspan(npy::preamble_bytes));
  npy::Header header = npy::decode_header(bytes, elements);

  const std::size_t size = bytes.size() + checked_byte_size(header.type.dtype, header.shape);
  if (size != member.size()) {
    malformed("it has {} bytes, but {} {} needs {}", member.size(), dtype_name(header.type.dtype),
              format_shape(header.shape), size);
  }
  return header;
}

Array read_npy(Member member, npy::Elements elements = npy::Elements::numbers) {
  const npy::Header header = read_header(member, elements);
  Array array = allocate_array(header.type.dtype, header.shape);
  member.read(array.bytes());
  member.expect_end();
  return npy::to_native(std::move(array), header);
}

}  // namespace

struct NpzReader::Impl {
  fs::path path;
  Archive archive;
  std::uint64_t archive_bytes = 0;
  std::vector<std::string> names;
  std::map<std::string, zip_uint64_t> indices;
  std::mutex mutex;  ///< an archive has one position in its file

  Member open(const std::string& name) const {
    const auto found = indices.find(name);
    if (found == indices.end()) {
      fail("{}: has no array '{}'; {}", path.string(), name, suggest(name, names));
    }
    return {archive.get(), found->second, archive_bytes};
  }

  /// Runs `read` alone, and adds the file, the array and the cure to its errors.
  template <class Read>
  auto reading(const std::string& name, const Read& read) {
    const std::scoped_lock lock(mutex);
    try {
      return read();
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
};

NpzReader::NpzReader(const fs::path& path) : impl_(std::make_shared<Impl>()) {
  impl_->path = path;
  impl_->archive = open_for_reading(path);
  std::error_code ignored;
  impl_->archive_bytes = fs::file_size(path, ignored);
  const zip_int64_t count = zip_get_num_entries(impl_->archive.get(), 0);
  for (zip_int64_t index = 0; index < count; ++index) {
    // NumPy writes UTF-8. Left to guess, libzip would take a control code for a sign of CP 437.
    const char* const member = zip_get_name(impl_->archive.get(), index, ZIP_FL_ENC_RAW);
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
  return impl_->reading(name, [&] { return read_npy(impl_->open(name)); });
}

Leaf NpzReader::describe(const std::string& name) const {
  return impl_->reading(name, [&]() -> Leaf {
    try {
      Member member = impl_->open(name);
      npy::Header header = read_header(member);
      if (element_count(header.shape) == 0) member.expect_end();  // nothing else will read it
      return {{{name}}, LeafKind::numpy_array, header.type.dtype, std::move(header.shape)};
    } catch (const Unsupported& cause) {
      return {.path = {{name}}, .kind = LeafKind::unreadable, .text = cause.what()};
    }
  });
}

ByteStream NpzReader::stream(const std::string& name) const {
  const auto close = [impl = impl_](const Member* member) {
    const std::scoped_lock lock(impl->mutex);
    delete member;
  };
  const std::shared_ptr<Member> member(
      impl_->reading(name, [&] { return new Member(impl_->open(name)); }), close);
  const npy::Header header = impl_->reading(name, [&] { return read_header(*member); });
  if (header.fortran_order) return stream_of(std::make_shared<const Array>(read(name)));
  return [impl = impl_, name, member, type = header.type,
          left = checked_byte_size(header.type.dtype, header.shape)](
             std::span<std::byte> output) mutable {
    left -= output.size();
    impl->reading(name, [&] {
      member->read(output);
      if (left == 0) member->expect_end();
    });
    if (type.big_endian) swap_byte_order(type.dtype, output);
  };
}

std::optional<std::vector<std::string>> NpzReader::read_names(const std::string& name) const {
  const Array codes = impl_->reading(name, [&] {
    try {
      return read_npy(impl_->open(name), npy::Elements::text);
    } catch (const Unsupported&) {
      return Array();
    }
  });
  if (codes.shape().size() != 2 || codes.size() == 0) return std::nullopt;
  std::vector<std::string> list(codes.shape()[0]);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const double code = decode_element(DType::uint32, &codes.bytes()[4 * i]);
    if (code != 0) list[i / codes.shape()[1]] += code < 128 ? static_cast<char>(code) : '?';
  }
  return list;
}

std::string NpzReader::comments() const {
  const std::scoped_lock lock(impl_->mutex);
  zip_t* const archive = impl_->archive.get();
  std::string text;
  for (const std::string& name : impl_->names) {
    zip_uint32_t size = 0;
    const char* const comment =
        zip_file_get_comment(archive, impl_->indices.at(name), &size, ZIP_FL_ENC_RAW);
    if (comment != nullptr) text.append(comment, size);
  }
  int size = 0;
  const char* const comment = zip_get_archive_comment(archive, &size, ZIP_FL_ENC_RAW);
  return comment == nullptr ? text : text.append(comment, size);
}

}  // namespace motoric
