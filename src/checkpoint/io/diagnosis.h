#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/bytes/faults.h"

/// Finds out why a file is not what it should be, and says what to do about it.
namespace motoric {

constexpr std::string_view flat_names_advice =
    "the folder has flat names with backslashes, from a zip file made on Windows; unpack it again "
    "with a tool that turns those into folders, such as unzip";

/// What a file is, going by its first bytes.
enum class Signature {
  unknown,
  empty,
  lfs_pointer,
  html,
  pickle,
  npy,
  zip,
  other_archive,
  msgpack_tree,  ///< a msgpack map, array or extension
};

Signature signature_of_bytes(std::string_view start);
/// Unknown if the file cannot be read.
Signature signature_of_file(const std::filesystem::path& file);

/// If the signature is that of something left in a file's place: "is a ...; what to do".
std::optional<std::string_view> explain_stand_in(Signature signature);

/// Unless `file` is a regular file of at least `needed_bytes`: "file: what is wrong; what to do".
std::optional<std::string> find_shortfall(const std::filesystem::path& file,
                                          std::uint64_t needed_bytes);
/// Throws that shortfall.
void require_file(const std::filesystem::path& file, std::uint64_t needed_bytes = 0);

/// Whether the name is taken, even by a dangling link.
bool entry_exists(const std::filesystem::path& path);

/// Adds to a message the leaf that it concerns.
std::string name_leaf(std::string_view message, std::string_view leaf);

[[noreturn]] void fail_damaged(const std::filesystem::path& file, std::string_view cause);
[[noreturn]] void fail_unsupported(const std::filesystem::path& file, std::string_view cause);

/// Runs a parser over bytes that came from `file`, and adds the file and the cure to its errors.
template <class Parse>
auto parse_from(const std::filesystem::path& file, const Parse& parse) {
  try {
    return parse();
  } catch (const Malformed& cause) {
    fail_damaged(file, cause.what());
  } catch (const Unsupported& cause) {
    fail_unsupported(file, cause.what());
  }
}

}  // namespace motoric
