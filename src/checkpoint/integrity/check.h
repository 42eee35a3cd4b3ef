#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/array_stream.h"
#include "checkpoint/integrity/digests.h"

/// Compares a checkpoint with its digests. `location` is a tree directory, or a single file.
namespace motoric::integrity {

/// Nothing if the tree directory has no digests.
std::optional<Digests> read_digests(const std::filesystem::path& location);
[[noreturn]] void fail_without_digests(const std::filesystem::path& location);

/// Where the file that a FileDigest names is.
std::filesystem::path place_of(const std::filesystem::path& location, std::string_view name);

/// Of the bytes or, for a file of up to 16 MiB with no zero byte, of the normalised text.
Hash hash_file(const std::filesystem::path& file);

/// "file: what is wrong; what to do" for each file that is not as it was saved. Spare files are
/// looked at only if asked.
std::vector<std::string> find_altered_files(const std::filesystem::path& location,
                                            const Digests& digests, bool spare_too);

/// The same for the tree.
std::optional<std::string> find_tree_change(const std::filesystem::path& location,
                                            const Digests& digests, std::span<const Leaf> leaves);

/// `saved` is sorted, and has the hashes that the array may have.
void check_array(const std::filesystem::path& location, Hash found, std::span<const Hash> saved);
/// Passes `size` bytes on, and checks them with the last. `saved` must outlive the stream.
ByteStream checked_stream(std::filesystem::path location, ByteStream bytes, std::size_t size,
                          std::span<const Hash> saved);

/// "`motoric seal PATH`", quoted for a shell.
std::string seal_command(const std::filesystem::path& location);

}  // namespace motoric::integrity
