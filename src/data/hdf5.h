#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/array.h"

namespace motoric {
class InputFile;
}

/// The little of HDF5 that episodes need. Any thread may call it, every failure is an Error that
/// says where, and nothing is read from outside the file that was opened.
namespace motoric::data::hdf5 {

/// Owns one of the library's identifiers.
class Handle {
 public:
  explicit Handle(std::int64_t id = -1) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();  // NOLINT(performance-trivially-destructible): only in a build without HDF5

  std::int64_t operator*() const { return id_; }
  std::int64_t release() { return std::exchange(id_, -1); }

 private:
  std::int64_t id_;
};

/// How a new table is stored. A flag is NumPy's bool, and a blob is any number of bytes.
enum class Type { float32, int64, flag, blob };

/// A dataset, whose first axis counts rows.
class Table {
 public:
  /// "FILE: data/demo_3/actions"
  const std::string& place() const { return place_; }
  const Shape& shape() const { return shape_; }
  std::size_t rows() const { return shape_[0]; }
  /// The elements of a row.
  std::size_t width() const { return width_; }
  bool holds_blobs() const { return content_ == Content::blobs; }
  bool holds_bytes() const { return content_ == Content::bytes; }

  // These take whole rows, from `first` on. Numbers of any type are converted.
  void read(std::size_t first, std::span<float> values) const;
  void read(std::size_t first, std::span<std::int64_t> values) const;
  void read(std::size_t first, std::span<std::uint8_t> values) const;
  void read(std::size_t first, std::span<std::string> blobs) const;

  // These go on where the last one ended.
  void append(std::span<const float> values);
  void append(std::span<const std::int64_t> values);
  void append(std::span<const std::string> blobs);

  /// Lets `read` of floats pass by the library and its lock, if the storage is plain.
  [[nodiscard]] bool read_directly_from(const std::filesystem::path& file);
  /// The same from a file that holds all its values as float32, and that may then be removed.
  void read_from_copy(const std::filesystem::path& floats);

 private:
  friend class Group;
  enum class Content { float32, bytes, flags, other_numbers, blobs };

  Table(Handle handle, std::string place);
  std::pair<Handle, Handle> select(std::size_t first, std::size_t elements) const;
  void read_as(std::int64_t type, std::size_t first, std::size_t elements, void* to) const;
  void append_as(std::int64_t type, std::size_t elements, const void* from);

  Handle handle_;
  std::string place_;
  Shape shape_;
  std::size_t width_;
  Content content_;
  std::size_t appended_ = 0;
  std::shared_ptr<const InputFile> file_;
  std::uint64_t offset_ = 0;
};

/// A file, or a group in it.
class Group {
 public:
  static Group open(const std::filesystem::path& file);
  /// Messages speak of `name`, which is what the draft will become.
  static Group create(const std::filesystem::path& draft, const std::filesystem::path& name);
  /// For a file that was created, once its groups and tables are gone. It is then on the disk.
  void close();

  const std::string& place() const { return place_; }
  /// In natural order, so that demo_10 comes after demo_9.
  std::vector<std::string> names() const;
  /// A name may have slashes.
  bool has(const std::string& name) const;
  bool has_group(const std::string& name) const;
  Group group(const std::string& name) const;
  Table table(const std::string& name) const;
  /// An attribute that is a string, or a number.
  std::optional<std::string> text(const char* name) const;
  std::optional<std::int64_t> number(const char* name) const;

  Group add_group(const std::string& name);
  /// A table that `grows` starts empty, and is stored in chunks of that shape.
  Table add_table(const std::string& name, Type type, const Shape& shape, bool grows = false);
  void add_copy(const std::string& name, const Group& original);
  void set(const char* name, const std::string& text);
  void set(const char* name, std::int64_t number);

 private:
  Group(Handle handle, std::string place, bool is_file)
      : handle_(std::move(handle)), place_(std::move(place)), is_file_(is_file) {}
  std::string place_of(const std::string& name) const;
  Handle open_object(const std::string& name) const;
  Handle open_attribute(const char* name) const;

  Handle handle_;
  std::string place_;
  bool is_file_;
  std::filesystem::path draft_;
};

}  // namespace motoric::data::hdf5
