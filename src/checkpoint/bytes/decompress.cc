#include "checkpoint/bytes/decompress.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY  // for the name ZSTD_d_stableOutBuffer
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"

namespace motoric {
namespace {

[[noreturn]] void too_long(std::size_t size) {
  throw TooLong(
      fmt::format("its compressed data decodes to more than the {} bytes expected", size));
}

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Consumes the front of `input` and writes from `output[written]` on, as far as either allows.
  /// Returns whether that ended a frame.
  virtual bool advance(std::string_view& input, std::span<std::byte> output,
                       std::size_t& written) = 0;
};

class ZstdDecoder final : public Decoder {
 public:
  explicit ZstdDecoder(bool output_stays) {
    if (!context_) throw std::bad_alloc();
    // The output then serves as the window, which saves a copy. A library that lacks the option
    // refuses it, and decodes the same bytes.
    if (output_stays) ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_stableOutBuffer, 1);
  }

  bool advance(std::string_view& input, std::span<std::byte> output,
               std::size_t& written) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), written};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_dstSize_tooSmall) too_long(output.size());
    if (ZSTD_isError(status) != 0) malformed("zstd reports '{}'", ZSTD_getErrorName(status));
    input.remove_prefix(in.pos);
    written = out.pos;
    return status == 0;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class DeflateDecoder final : public Decoder {
 public:
  DeflateDecoder() {
    constexpr int either_wrapping = 32;
    if (inflateInit2(&stream_, MAX_WBITS + either_wrapping) != Z_OK) throw std::bad_alloc();
  }
  ~DeflateDecoder() override { inflateEnd(&stream_); }

  bool advance(std::string_view& input, std::span<std::byte> output,
               std::size_t& written) override {
    const std::size_t offered = std::min(input.size(), limits::gibibyte);  // zlib counts in 32 bits
    const std::size_t room = std::min(output.size() - written, limits::gibibyte);
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = offered;
    stream_.next_out = reinterpret_cast<Bytef*>(output.data() + written);
    stream_.avail_out = room;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      malformed("zlib reports '{}'", stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    input.remove_prefix(offered - stream_.avail_in);
    written += room - stream_.avail_out;
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return status == Z_STREAM_END;
  }

 private:
  z_stream stream_{};
};

/// Decodes every frame, and returns how many bytes that gave. `grow`, if there is one, is asked for
/// a larger output when the present one is full.
std::size_t decode(Compression compression, const NextBlock& next, std::span<std::byte> output,
                   const std::function<std::span<std::byte>()>& grow) {
  std::unique_ptr<Decoder> decoder;
  if (compression == Compression::zstd) {
    decoder = std::make_unique<ZstdDecoder>(!grow);
  } else {
    decoder = std::make_unique<DeflateDecoder>();
  }
  std::string_view input;
  std::size_t written = 0;
  for (bool frame_ended = false;;) {
    if (input.empty()) input = next();
    if (input.empty() && frame_ended) return written;
    if (grow && written == output.size()) output = grow();
    const auto before = std::pair(input.size(), written);
    frame_ended = decoder->advance(input, output, written);
    if (frame_ended || before != std::pair(input.size(), written)) continue;
    if (input.empty()) malformed("its compressed data is cut short");
    too_long(output.size());
  }
}

}  // namespace

std::size_t greatest_ratio(Compression compression) {
  // zstd spends 4 bytes on a run of 128 KiB; deflate spends 2 bits on a match of 258 bytes.
  return compression == Compression::zstd ? 32768 : 1032;
}

void decompress_into(Compression compression, const NextBlock& next, std::span<std::byte> output) {
  if (const std::size_t size = decode(compression, next, output, {}); size != output.size()) {
    malformed("its compressed data decodes to {} bytes, but {} are expected", size, output.size());
  }
}

std::string decompress(Compression compression, std::string_view input, std::size_t max_bytes) {
  const std::size_t first_guess = 4 * input.size() + 256;
  std::string output;
  const auto grow = [&] {
    output.resize(std::min(std::max(first_guess, 2 * output.size()), max_bytes));
    return std::as_writable_bytes(std::span(output));
  };
  output.resize(decode(compression, [&] { return std::exchange(input, {}); }, {}, grow));
  return output;
}

}  // namespace motoric
