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

/// A decoder and its input.
class Decoding {
 public:
  Decoding(Compression compression, NextBlock next, bool output_stays) : next_(std::move(next)) {
    if (compression == Compression::zstd) {
      decoder_ = std::make_unique<ZstdDecoder>(output_stays);
    } else {
      decoder_ = std::make_unique<DeflateDecoder>();
    }
  }

  /// Decodes from `output[written]` on. Returns true at the end of the last frame, and false if it
  /// can go no further without more room.
  bool run(std::span<std::byte> output, std::size_t& written) {
    for (;;) {
      if (input_.empty()) input_ = next_();
      if (input_.empty() && frame_ended_) return true;
      const auto before = std::pair(input_.size(), written);
      frame_ended_ = decoder_->advance(input_, output, written);
      if (frame_ended_ || before != std::pair(input_.size(), written)) continue;
      if (written < output.size()) cut_short();
      return false;
    }
  }

  /// For a stream that goes on where `size` bytes were expected.
  [[noreturn]] void refuse_rest(std::size_t size) const {
    if (input_.empty()) cut_short();
    too_long(size);
  }

 private:
  [[noreturn]] static void cut_short() { malformed("its compressed data is cut short"); }

  NextBlock next_;
  std::unique_ptr<Decoder> decoder_;
  std::string_view input_;
  bool frame_ended_ = false;
};

[[noreturn]] void too_short(std::size_t found, std::size_t expected) {
  malformed("its compressed data decodes to {} bytes, but {} are expected", found, expected);
}

}  // namespace

std::size_t greatest_ratio(Compression compression) {
  // zstd spends 4 bytes on a run of 128 KiB; deflate spends 2 bits on a match of 258 bytes.
  return compression == Compression::zstd ? 32768 : 1032;
}

void decompress_into(Compression compression, const NextBlock& next, std::span<std::byte> output) {
  Decoding decoding(compression, next, true);
  std::size_t written = 0;
  if (!decoding.run(output, written)) decoding.refuse_rest(output.size());
  if (written < output.size()) too_short(written, output.size());
}

std::function<void(std::span<std::byte>)> decompress_in_pieces(Compression compression,
                                                               NextBlock next, std::size_t size) {
  return [decoding = std::make_shared<Decoding>(compression, std::move(next), false), size,
          done = std::size_t{0}](std::span<std::byte> output) mutable {
    std::size_t written = 0;
    const bool has_ended = decoding->run(output, written);
    done += written;
    if (written < output.size()) too_short(done, size);
    if (done == size && !has_ended) decoding->refuse_rest(size);
  };
}

std::string decompress(Compression compression, std::string_view input, std::size_t max_bytes) {
  std::string output(std::min(4 * input.size() + 256, max_bytes), '\0');
  Decoding decoding(compression, [&] { return std::exchange(input, {}); }, false);
  std::size_t written = 0;
  while (!decoding.run(std::as_writable_bytes(std::span(output)), written)) {
    if (output.size() == max_bytes) decoding.refuse_rest(max_bytes);
    output.resize(std::min(2 * output.size(), max_bytes));
  }
  output.resize(written);
  return output;
}

}  // namespace motoric
