#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace motoric {

/// In lower-case hexadecimal.
std::string sha256(std::span<const std::byte> bytes);

}  // namespace motoric
