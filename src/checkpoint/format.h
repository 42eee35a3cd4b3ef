#pragma once

#include <filesystem>

namespace motoric {

enum class Format { orbax, msgpack, safetensors, npz };

/// By the ending, in any case: .msgpack, .safetensors or .npz. Any other means Orbax.
Format format_of(const std::filesystem::path& path);

}  // namespace motoric
