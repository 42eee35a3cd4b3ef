#include "data/jpeg.h"

#include <turbojpeg.h>

#include <memory>

#include "core/error.h"

namespace motoric::data {
namespace {

constexpr int quality = 95;

using Codec = std::unique_ptr<void, int (*)(tjhandle)>;

Codec own(tjhandle handle) {
  if (handle == nullptr) throw std::bad_alloc();
  return {handle, tjDestroy};
}

const unsigned char* bytes_of(std::string_view jpeg) {
  return reinterpret_cast<const unsigned char*>(jpeg.data());
}

Shape read_header(const Codec& codec, std::string_view jpeg) {
  int columns = 0;
  int rows = 0;
  int sampling = 0;
  int colours = 0;
  if (tjDecompressHeader3(codec.get(), bytes_of(jpeg), jpeg.size(), &columns, &rows, &sampling,
                          &colours) != 0 ||
      rows <= 0) {
    return {};
  }
  return {static_cast<std::size_t>(rows), static_cast<std::size_t>(columns), 3};
}

}  // namespace

std::string encode_jpeg(std::span<const std::uint8_t> pixels, std::size_t rows,
                        std::size_t columns) {
  const Codec codec = own(tjInitCompress());
  const auto width = static_cast<int>(columns);
  const auto height = static_cast<int>(rows);
  unsigned long size = tjBufSize(width, height, TJSAMP_444);
  std::string jpeg(size, '\0');
  auto* to = reinterpret_cast<unsigned char*>(jpeg.data());
  if (tjCompress2(codec.get(), pixels.data(), width, 0, height, TJPF_RGB, &to, &size, TJSAMP_444,
                  quality, TJFLAG_NOREALLOC | TJFLAG_ACCURATEDCT) != 0) {
    fail("an image of {}x{} cannot be made a JPEG: {}", rows, columns, tjGetErrorStr2(codec.get()));
  }
  return jpeg.substr(0, size);
}

Shape jpeg_shape(std::string_view jpeg) { return read_header(own(tjInitDecompress()), jpeg); }

bool decode_jpeg(std::string_view jpeg, std::size_t rows, std::size_t columns,
                 std::span<std::uint8_t> pixels) {
  const Codec codec = own(tjInitDecompress());
  return read_header(codec, jpeg) == Shape{rows, columns, 3} &&
         tjDecompress2(codec.get(), bytes_of(jpeg), jpeg.size(), pixels.data(), 0, 0, 0, TJPF_RGB,
                       TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS) == 0;
}

}  // namespace motoric::data
