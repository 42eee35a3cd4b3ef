#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace motoric {

enum class Compression {
  zstd,
  deflate,  ///< in gzip's wrapping or zlib's
};

/// No stream of this kind decodes to more than this many times its own size.
std::size_t greatest_ratio(Compression compression);

/// Gives the next part of a stream, which lasts until the next call; at the end, an empty one.
using NextBlock = std::function<std::string_view()>;

/// Decodes straight into `output`, which the stream must fill exactly. Throws Malformed.
void decompress_into(Compression compression, const NextBlock& next, std::span<std::byte> output);

/// The same a piece at a time: each call of the result fills its argument, and the calls together
/// take `size` bytes, at which the stream must end.
std::function<void(std::span<std::byte>)> decompress_in_pieces(Compression compression,
                                                               NextBlock next, std::size_t size);

/// For a stream whose decoded size is not known. Throws Malformed, or TooLong past `max_bytes`.
std::string decompress(Compression compression, std::string_view input, std::size_t max_bytes);

}  // namespace motoric
