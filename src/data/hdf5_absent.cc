// Stands for hdf5.cc in a build without that library. No file opens, so nothing else is reached.

#include "core/error.h"
#include "data/hdf5.h"

namespace motoric::data::hdf5 {
namespace {

[[noreturn]] void refuse_hdf5(const std::string& place) {
  fail(
      "{}: this build has no HDF5, which episodes are kept in (the Python package leaves it out); "
      "use the .deb or the tarball, or build with `make`",
      place);
}

}  // namespace

Handle::~Handle() = default;

Group Group::open(const std::filesystem::path& file) { refuse_hdf5(file); }
Group Group::create(const std::filesystem::path&, const std::filesystem::path& name) {
  refuse_hdf5(name);
}
void Group::close() { refuse_hdf5(place_); }
std::vector<std::string> Group::names() const { refuse_hdf5(place_); }
bool Group::has(const std::string&) const { refuse_hdf5(place_); }
bool Group::has_group(const std::string&) const { refuse_hdf5(place_); }
Group Group::group(const std::string&) const { refuse_hdf5(place_); }
Table Group::table(const std::string&) const { refuse_hdf5(place_); }
std::optional<std::string> Group::text(const char*) const { refuse_hdf5(place_); }
std::optional<std::int64_t> Group::number(const char*) const { refuse_hdf5(place_); }
Group Group::add_group(const std::string&) { refuse_hdf5(place_); }
Table Group::add_table(const std::string&, Type, const Shape&, bool) { refuse_hdf5(place_); }
void Group::add_copy(const std::string&, const Group&) { refuse_hdf5(place_); }
void Group::set(const char*, const std::string&) { refuse_hdf5(place_); }
void Group::set(const char*, std::int64_t) { refuse_hdf5(place_); }

void Table::read(std::size_t, std::span<float>) const { refuse_hdf5(place_); }
void Table::read(std::size_t, std::span<std::int64_t>) const { refuse_hdf5(place_); }
void Table::read(std::size_t, std::span<std::uint8_t>) const { refuse_hdf5(place_); }
void Table::read(std::size_t, std::span<std::string>) const { refuse_hdf5(place_); }
void Table::append(std::span<const float>) { refuse_hdf5(place_); }
void Table::append(std::span<const std::int64_t>) { refuse_hdf5(place_); }
void Table::append(std::span<const std::string>) { refuse_hdf5(place_); }
bool Table::read_directly_from(const std::filesystem::path&) { refuse_hdf5(place_); }
void Table::read_from_copy(const std::filesystem::path&) { refuse_hdf5(place_); }

}  // namespace motoric::data::hdf5
