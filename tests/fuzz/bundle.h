#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace motoric::fuzz {

/// Files by their relative paths.
using Bundle = std::map<std::string, std::string>;

/// Reads several files from one input, where each follows a line "@@@ <path>". Files with paths
/// that could leave a folder are dropped.
Bundle parse_bundle(std::string_view input);

/// Gives each OCDBT envelope the right checksum, and a length that fits, so that a mutation of its
/// body reaches the parser.
std::string mend_envelopes(std::string bytes);

/// Replaces the last line of a _DIGESTS file with the checksum of the others.
std::string mend_digests(std::string_view text);

/// Makes `folder` hold just these files, mended.
void write_bundle(const Bundle& bundle, const std::filesystem::path& folder);

}  // namespace motoric::fuzz
