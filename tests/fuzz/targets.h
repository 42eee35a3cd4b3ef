#pragma once

#include <filesystem>
#include <span>
#include <string_view>

/// Ways to give arbitrary bytes to the parsers. libFuzzer explores them, and a test replays the
/// inputs in seeds/<name>/.
namespace motoric::fuzz {

struct Target {
  std::string_view name;
  /// Returns whether any parser accepted the input. An Error is a fair answer to bad bytes, and is
  /// caught; any other exception is a finding. `scratch` is a folder that the target may fill.
  bool (*run)(std::string_view input, const std::filesystem::path& scratch);
};

std::span<const Target> targets();

/// For `limits::configure`. With these, a large allocation or a slow input shows a missing check.
constexpr std::string_view tight_limits =
    "leaves=1000,metadata_bytes=1MiB,index_bytes=1MiB,chunks_per_array=256,array_bytes=1MiB,"
    "filled_bytes=256KiB";

}  // namespace motoric::fuzz
