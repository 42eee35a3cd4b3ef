#include "data/hdf5.h"

#include <fcntl.h>
#include <hdf5.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <mutex>

#include "checkpoint/io/diagnosis.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/io/input_file.h"
#include "core/error.h"
#include "core/text.h"

namespace motoric::data::hdf5 {
namespace {

namespace fs = std::filesystem;
static_assert(std::is_same_v<hid_t, std::int64_t> && std::endian::native == std::endian::little);

constexpr std::size_t max_text_bytes = 4 << 20;
constexpr std::size_t max_blob_bytes = 64 << 20;
constexpr std::size_t max_chunk_bytes = 1 << 30;
constexpr std::size_t chunk_cache_bytes = 64 << 20;
constexpr std::size_t chunk_cache_slots = 4001;

/// Held around every use of the library, which not every system builds for threads.
[[nodiscard]] std::unique_lock<std::recursive_mutex> enter() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // At exit it would try again to close a file that a full disk kept open, and crash.
  [[maybe_unused]] static const bool is_set_up =
      H5dont_atexit() >= 0 && H5PLset_loading_state(0) >= 0;
  [[maybe_unused]] thread_local const bool is_quiet =
      H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;
  return lock;
}

/// The innermost of the library's reasons for its last failure, or the system's if it quotes one.
std::string last_reason() {
  std::string reason;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &reason);
  constexpr std::string_view quote = "error message = '";
  const std::size_t at = reason.find(quote);
  if (at == std::string::npos) return reason;
  const std::size_t begin = at + quote.size();
  return reason.substr(begin, reason.find('\'', begin) - begin);
}

[[noreturn]] void fail_to_read(const std::string& place, const std::string& reason) {
  fail("{}: cannot be read ({}); the file is damaged or still being written, so copy it again",
       place, reason);
}

template <class Result>
Result was_read(Result result, const std::string& place) {
  if (result < 0) fail_to_read(place, last_reason());
  return result;
}

template <class Result>
Result was_written(Result result, const std::string& place) {
  if (result >= 0) return result;
  fail("{}: cannot be written ({}); check the folder, and the room on its disk", place,
       last_reason());
}

Handle make_space(const Shape& shape, bool grows = false) {
  std::vector<hsize_t> sizes(shape.begin(), shape.end());
  std::vector<hsize_t> limits = sizes;
  if (grows) {
    sizes[0] = 0;
    limits[0] = H5S_UNLIMITED;
  }
  return Handle(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), limits.data()));
}

Handle make_type(Type type) {
  if (type == Type::blob) return Handle(H5Tvlen_create(H5T_NATIVE_UINT8));
  if (type != Type::flag)
    return Handle(H5Tcopy(type == Type::int64 ? H5T_STD_I64LE : H5T_IEEE_F32LE));
  Handle flag(H5Tenum_create(H5T_NATIVE_INT8));
  for (const std::int8_t value : {0, 1})
    H5Tenum_insert(*flag, value == 0 ? "FALSE" : "TRUE", &value);
  return flag;
}

/// Without times, equal contents make equal files.
Handle timeless(hid_t kind) {
  Handle properties(H5Pcreate(kind));
  H5Pset_obj_track_times(*properties, false);
  return properties;
}

/// The cache of metadata would grow to hundreds of mebibytes over many episodes, each of which is
/// met once. It still grows to hold a large group's names.
Handle file_access([[maybe_unused]] bool locks) {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  H5Pget_mdc_config(*access, &cache);
  cache.initial_size = cache.min_size = 1 << 19;
  cache.incr_mode = H5C_incr__off;
  cache.decr_mode = H5C_decr__off;
  H5Pset_mdc_config(*access, &cache);
#if H5_VERSION_GE(1, 10, 7) && !(H5_VERS_MINOR == 12 && H5_VERS_RELEASE == 0)
  H5Pset_file_locking(*access, locks, true);
#endif
  return access;
}

/// Some clusters' file systems have none, and HDF5 would then refuse to open the file.
bool has_locks(const fs::path& file) {
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  const bool has =
      descriptor < 0 || flock(descriptor, LOCK_SH | LOCK_NB) == 0 || errno == EWOULDBLOCK;
  if (descriptor >= 0) ::close(descriptor);
  return has;
}

void check_storage(hid_t dataset, const std::string& place) {
  const Handle storage(was_read(H5Dget_create_plist(dataset), place));
  if (H5Pget_layout(*storage) == H5D_VIRTUAL || H5Pget_external_count(*storage) != 0) {
    fail("{}: is stored in other files, which are never opened; write the values into this one",
         place);
  }
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  if (H5Pget_layout(*storage) == H5D_CHUNKED) {
    const int rank = was_read(H5Pget_chunk(*storage, H5S_MAX_RANK, chunk.data()), place);
    const Handle type(was_read(H5Dget_type(dataset), place));
    if (element_count(Shape(chunk.begin(), chunk.begin() + rank)) >
        max_chunk_bytes / std::max<std::size_t>(H5Tget_size(*type), 1)) {
      fail("{}: has chunks above the limit of {}; write it with smaller ones", place,
           format_bytes(max_chunk_bytes));
    }
  }
  const int filters = H5Pget_nfilters(*storage);
  for (int i = 0; i < filters; ++i) {
    std::array<char, 32> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(*storage, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    fail("{}: is compressed with '{}', which is no part of HDF5; write it with gzip, or with none",
         place, name.data());
  }
}

/// Memory for the blobs of one read. A damaged length must not be taken at its word.
struct BlobMemory {
  static void* allocate(std::size_t size, void* self) noexcept try {
    if (size > max_blob_bytes) return nullptr;
    return static_cast<BlobMemory*>(self)->blobs.emplace_back(size, '\0').data();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  static void free(void* /*blob*/, void* /*self*/) noexcept {}

  std::deque<std::string> blobs;
};

}  // namespace

Handle::~Handle() {
  if (id_ < 0) return;
  const auto lock = enter();
  H5Idec_ref(id_);
}

Table::Table(Handle handle, std::string place)
    : handle_(std::move(handle)), place_(std::move(place)) {
  const Handle space(was_read(H5Dget_space(*handle_), place_));
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = was_read(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr), place_);
  if (rank == 0) fail("{}: is a single value; write a row for each step", place_);
  shape_.assign(sizes.begin(), sizes.begin() + rank);
  width_ = element_count(Shape(shape_.begin() + 1, shape_.end()));

  const Handle type(was_read(H5Dget_type(*handle_), place_));
  const auto is = [&](hid_t other) { return H5Tequal(*type, other) > 0; };
  const H5T_class_t kind = H5Tget_class(*type);
  if (is(H5T_IEEE_F32LE)) {
    content_ = Content::float32;
  } else if (is(H5T_STD_U8LE)) {
    content_ = Content::bytes;
  } else if (is(*make_type(Type::flag))) {
    content_ = Content::flags;
  } else if (is(*make_type(Type::blob)) && rank == 1) {
    content_ = Content::blobs;
  } else if (kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM) {
    content_ = Content::other_numbers;
  } else {
    fail("{}: holds text or records; write it as an array of numbers", place_);
  }
}

/// The rows in memory, and in the file.
std::pair<Handle, Handle> Table::select(std::size_t first, std::size_t elements) const {
  std::vector<hsize_t> start(shape_.size());
  std::vector<hsize_t> count(shape_.begin(), shape_.end());
  start[0] = first;
  count[0] = elements / width_;
  Handle stored(was_read(H5Dget_space(*handle_), place_));
  was_read(
      H5Sselect_hyperslab(*stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr),
      place_);
  return {make_space(Shape(count.begin(), count.end())), std::move(stored)};
}

void Table::read_as(std::int64_t type, std::size_t first, std::size_t elements, void* to) const {
  if (elements == 0) return;
  if (holds_blobs())
    fail("{}: has rows of varying length; write it as an array of numbers", place_);
  const auto [held, stored] = select(first, elements);
  // The library would clear a mebibyte for each conversion.
  const Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  H5Pset_buffer(*transfer, std::clamp<std::size_t>(elements * sizeof(double), 256, 1 << 20),
                nullptr, nullptr);
  was_read(H5Dread(*handle_, type, *held, *stored, *transfer, to), place_);
}

void Table::read(std::size_t first, std::span<float> values) const {
  if (!file_) {
    const auto lock = enter();
    return read_as(H5T_NATIVE_FLOAT, first, values.size(), values.data());
  }
  const std::span<std::byte> bytes = std::as_writable_bytes(values);
  if (content_ == Content::float32)
    return file_->read_at(offset_ + first * width_ * sizeof(float), bytes);
  file_->read_at(offset_ + first * width_, bytes.first(values.size()));
  for (std::size_t i = values.size(); i-- > 0;) values[i] = std::to_integer<std::uint8_t>(bytes[i]);
}

void Table::read(std::size_t first, std::span<std::int64_t> values) const {
  const auto lock = enter();
  read_as(H5T_NATIVE_INT64, first, values.size(), values.data());
}

void Table::read(std::size_t first, std::span<std::uint8_t> values) const {
  const auto lock = enter();
  read_as(H5T_NATIVE_UINT8, first, values.size(), values.data());
}

void Table::read(std::size_t first, std::span<std::string> blobs) const {
  const auto lock = enter();
  const auto [held, stored] = select(first, blobs.size());
  BlobMemory memory;
  const Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  H5Pset_vlen_mem_manager(*transfer, BlobMemory::allocate, &memory, BlobMemory::free, nullptr);
  H5Pset_buffer(*transfer, (blobs.size() + 1) * 2 * sizeof(hvl_t), nullptr, nullptr);
  std::vector<hvl_t> found(blobs.size());
  was_read(H5Dread(*handle_, *make_type(Type::blob), *held, *stored, *transfer, found.data()),
           place_);
  for (std::size_t i = 0; i < blobs.size(); ++i)
    blobs[i].assign(std::string_view(static_cast<const char*>(found[i].p), found[i].len));
}

bool Table::read_directly_from(const fs::path& file) {
  if (content_ == Content::other_numbers || holds_blobs()) return false;
  const auto lock = enter();
  const haddr_t offset = H5Dget_offset(*handle_);
  if (offset == HADDR_UNDEF) return false;
  offset_ = offset;
  file_ = std::make_shared<const InputFile>(file);
  return true;
}

void Table::read_from_copy(const fs::path& floats) {
  file_ = std::make_shared<const InputFile>(floats);
  content_ = Content::float32;
  handle_ = Handle();  // and with it the cache
}

void Table::append_as(std::int64_t type, std::size_t elements, const void* from) {
  if (elements == 0) return;
  const std::size_t first = std::exchange(appended_, appended_ + elements / width_);
  if (appended_ > rows()) {
    shape_[0] = appended_;
    const std::vector<hsize_t> sizes(shape_.begin(), shape_.end());
    was_written(H5Dset_extent(*handle_, sizes.data()), place_);
  }
  const auto [held, stored] = select(first, elements);
  was_written(H5Dwrite(*handle_, type, *held, *stored, H5P_DEFAULT, from), place_);
}

void Table::append(std::span<const float> values) {
  const auto lock = enter();
  if (content_ != Content::flags) return append_as(H5T_NATIVE_FLOAT, values.size(), values.data());
  std::vector<std::int8_t> flags(values.size());
  std::ranges::transform(values, flags.begin(), [](float value) { return value != 0; });
  append_as(*make_type(Type::flag), flags.size(), flags.data());
}

void Table::append(std::span<const std::int64_t> values) {
  const auto lock = enter();
  append_as(H5T_NATIVE_INT64, values.size(), values.data());
}

void Table::append(std::span<const std::string> blobs) {
  const auto lock = enter();
  std::vector<hvl_t> views(blobs.size());
  std::ranges::transform(blobs, views.begin(), [](const std::string& blob) {
    return hvl_t{blob.size(), const_cast<char*>(blob.data())};
  });
  append_as(*make_type(Type::blob), views.size(), views.data());
}

Group Group::open(const fs::path& file) {
  require_file(file, 1);
  const auto lock = enter();
  if (H5Fis_hdf5(file.c_str()) == 0) {
    fail("{}: is no HDF5 file; check that it is the right one, and was copied whole",
         file.string());
  }
  const Handle access = file_access(has_locks(file));
  H5Pset_cache(*access, 0, chunk_cache_slots, chunk_cache_bytes, 1);
  return {Handle(was_read(H5Fopen(file.c_str(), H5F_ACC_RDONLY, *access), file.string())),
          file.string(), true};
}

Group Group::create(const fs::path& draft, const fs::path& name) {
  const auto lock = enter();
  // With no buffers for values, a full disk shows in the write, and not as a table is closed.
  const Handle access = file_access(false);  // Nobody else knows of a draft.
  H5Pset_sieve_buf_size(*access, 0);
  H5Pset_cache(*access, 0, 0, 0, 0);
  Handle handle(was_written(
      H5Fcreate(draft.c_str(), H5F_ACC_TRUNC, *timeless(H5P_FILE_CREATE), *access), name.string()));
  Group file(std::move(handle), name.string(), true);
  file.draft_ = draft;
  return file;
}

void Group::close() {
  {
    const auto lock = enter();
    was_written(H5Fflush(*handle_, H5F_SCOPE_LOCAL), place_);
    was_written(H5Fclose(handle_.release()), place_);
  }
  flush(draft_);
}

std::string Group::place_of(const std::string& name) const {
  return place_ + (is_file_ ? ": " : "/") + name;
}

std::vector<std::string> Group::names() const {
  const auto lock = enter();
  using Names = std::vector<std::string>;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* all) -> herr_t {
    static_cast<Names*>(all)->emplace_back(name);
    return 0;
  };
  Names names;
  was_read(H5Literate(*handle_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names), place_);
  std::ranges::sort(names, natural_less);
  return names;
}

bool Group::has(const std::string& name) const {
  const auto lock = enter();
  if (const std::size_t slash = name.find('/'); slash != std::string::npos) {
    const std::string first = name.substr(0, slash);
    if (!has(first)) return false;
    const Group inner(open_object(first), place_of(first), false);
    return H5Iget_type(*inner.handle_) == H5I_GROUP && inner.has(name.substr(slash + 1));
  }
  return !name.empty() && was_read(H5Lexists(*handle_, name.c_str(), H5P_DEFAULT), place_) > 0;
}

Handle Group::open_object(const std::string& name) const {
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                         void* was_met) -> herr_t {
    *static_cast<bool*>(was_met) = true;
    return -1;
  };
  bool leads_outside = false;
  const Handle access(H5Pcreate(H5P_LINK_ACCESS));
  H5Pset_elink_cb(*access, refuse, &leads_outside);
  const hid_t object = H5Oopen(*handle_, name.c_str(), *access);
  if (leads_outside) {
    fail("{}: is a link to another file, which is never followed; copy its contents into this one",
         place_of(name));
  }
  if (object >= 0) return Handle(object);
  const std::string reason = last_reason();
  if (has(name)) fail_to_read(place_of(name), reason);
  fail("{}: is missing, and there is {}; add it", place_of(name),
       names().empty() ? "nothing" : join(names()));
}

bool Group::has_group(const std::string& name) const {
  const auto lock = enter();
  return has(name) && H5Iget_type(*open_object(name)) == H5I_GROUP;
}

Group Group::group(const std::string& name) const {
  const auto lock = enter();
  Handle object = open_object(name);
  if (H5Iget_type(*object) != H5I_GROUP)
    fail("{}: is an array, where a group of them belongs; move it", place_of(name));
  return {std::move(object), place_of(name), false};
}

Table Group::table(const std::string& name) const {
  const auto lock = enter();
  const std::string place = place_of(name);
  Handle object = open_object(name);
  if (H5Iget_type(*object) != H5I_DATASET)
    fail("{}: is a group; write it as one array, with a row for each step", place);
  check_storage(*object, place);
  Table table(std::move(object), place);
  if (table.rows() > 0 && table.width() > 0 && H5Dget_storage_size(*table.handle_) == 0)
    fail("{}: was made, but no values were written to it; write them", place);
  return table;
}

/// None unless it is there, and is one value.
Handle Group::open_attribute(const char* name) const {
  if (was_read(H5Aexists(*handle_, name), place_) == 0) return Handle();
  Handle attribute(was_read(H5Aopen(*handle_, name, H5P_DEFAULT), place_));
  const Handle space(was_read(H5Aget_space(*attribute), place_));
  return H5Sget_simple_extent_npoints(*space) == 1 ? std::move(attribute) : Handle();
}

std::optional<std::string> Group::text(const char* name) const {
  const auto lock = enter();
  const Handle attribute = open_attribute(name);
  if (*attribute < 0) return std::nullopt;
  const Handle type(was_read(H5Aget_type(*attribute), place_));
  if (H5Tget_class(*type) != H5T_STRING) return std::nullopt;
  if (H5Tis_variable_str(*type) > 0) {
    char* held = nullptr;
    was_read(H5Aread(*attribute, *type, static_cast<void*>(&held)), place_);
    const std::unique_ptr<char, herr_t (*)(void*)> owner(held, H5free_memory);
    return held == nullptr ? "" : held;
  }
  if (H5Tget_size(*type) > max_text_bytes) return std::nullopt;
  std::string text(H5Tget_size(*type), '\0');
  was_read(H5Aread(*attribute, *type, text.data()), place_);
  return text.substr(0, text.find('\0'));
}

std::optional<std::int64_t> Group::number(const char* name) const {
  const auto lock = enter();
  const Handle attribute = open_attribute(name);
  if (*attribute < 0) return std::nullopt;
  std::int64_t number = 0;
  was_read(H5Aread(*attribute, H5T_NATIVE_INT64, &number), place_);
  return number;
}

Group Group::add_group(const std::string& name) {
  const auto lock = enter();
  const std::string place = place_of(name);
  return {Handle(was_written(H5Gcreate2(*handle_, name.c_str(), H5P_DEFAULT,
                                        *timeless(H5P_GROUP_CREATE), H5P_DEFAULT),
                             place)),
          place, false};
}

Table Group::add_table(const std::string& name, Type type, const Shape& shape, bool grows) {
  const auto lock = enter();
  const std::string place = place_of(name);
  const Handle storage = timeless(H5P_DATASET_CREATE);
  const std::vector<hsize_t> chunk(shape.begin(), shape.end());
  if (grows) H5Pset_chunk(*storage, static_cast<int>(chunk.size()), chunk.data());
  return {
      Handle(was_written(H5Dcreate2(*handle_, name.c_str(), *make_type(type),
                                    *make_space(shape, grows), H5P_DEFAULT, *storage, H5P_DEFAULT),
                         place)),
      place};
}

void Group::add_copy(const std::string& name, const Group& original) {
  const auto lock = enter();
  was_written(H5Ocopy(*original.handle_, ".", *handle_, name.c_str(), H5P_DEFAULT, H5P_DEFAULT),
              place_of(name));
}

void Group::set(const char* name, const std::string& text) {
  const auto lock = enter();
  const Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(*type, H5T_VARIABLE);
  H5Tset_cset(*type, H5T_CSET_UTF8);
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle attribute(
      was_written(H5Acreate2(*handle_, name, *type, *space, H5P_DEFAULT, H5P_DEFAULT), place_));
  const char* const characters = text.c_str();
  was_written(H5Awrite(*attribute, *type, static_cast<const void*>(&characters)), place_);
}

void Group::set(const char* name, std::int64_t number) {
  const auto lock = enter();
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle attribute(was_written(
      H5Acreate2(*handle_, name, H5T_STD_I64LE, *space, H5P_DEFAULT, H5P_DEFAULT), place_));
  was_written(H5Awrite(*attribute, H5T_NATIVE_INT64, &number), place_);
}

}  // namespace motoric::data::hdf5
