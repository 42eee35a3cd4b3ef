#include <gif_lib.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "core/error.h"
#include "sim/film/palette.h"

namespace motoric::sim {
namespace {

constexpr int palette_size = 128;
constexpr int transparent = palette_size - 1;
/// While a pixel keeps changing, it is drawn again only once a channel is out by more than this.
constexpr int tolerance = 6;

bool differs(const Rgb& a, const Rgb& b) {
  return !std::ranges::equal(a, b, [](int x, int y) { return std::abs(x - y) <= tolerance; });
}

/// Each frame has its own palette and draws only the pixels that changed; the rest are transparent.
class GifEncoder final : public Encoder {
 public:
  GifEncoder(const OutputFile& file, const VideoFormat& format)
      : file_(file), format_(format), stream_(std::fopen(file.draft().c_str(), "wbe")) {
    check(stream_ != nullptr);
    gif_.reset(EGifOpen(stream_.get(), write, nullptr));
    check(gif_ != nullptr);
    EGifSetGifVersion(gif_.get(), /*gif89=*/true);
    check(EGifPutScreenDesc(gif_.get(), format.width, format.height, 8, 0, nullptr));
    constexpr std::string_view application = "NETSCAPE2.0";
    constexpr std::array<GifByteType, 3> loop_for_ever{1, 0, 0};
    check(EGifPutExtensionLeader(gif_.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(gif_.get(), application.size(), application.data()));
    check(EGifPutExtensionBlock(gif_.get(), loop_for_ever.size(), loop_for_ever.data()));
    check(EGifPutExtensionTrailer(gif_.get()));
  }

  void add(std::span<const Rgb> frame) override {
    drawn_.resize(frame.size());
    std::vector<std::size_t> places;
    std::vector<Rgb> changed;
    for (std::size_t i = 0; i < frame.size(); ++i) {
      if (!needs_drawing(i, frame[i])) continue;
      places.push_back(i);
      changed.push_back(drawn_[i] = frame[i]);
    }
    const IndexedPixels indexed = quantise(changed, transparent);
    std::vector<GifPixelType> image(frame.size(), transparent);
    for (std::size_t i = 0; i < places.size(); ++i) image[places[i]] = indexed.indices[i];
    put_timing();
    put_image(indexed.palette, image);
    previous_.assign(frame.begin(), frame.end());
    ++frames_;
  }

  void finish() override {
    check(EGifCloseFile(gif_.release(), nullptr));
    check(std::fflush(stream_.get()) == 0 && std::ferror(stream_.get()) == 0);
  }

 private:
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
    void operator()(GifFileType* gif) const { EGifCloseFile(gif, nullptr); }
  };

  // giflib ignores a failure to flush a stream of its own, so it is given ours.
  static int write(GifFileType* gif, const GifByteType* bytes, int count) {
    return static_cast<int>(std::fwrite(bytes, 1, count, static_cast<std::FILE*>(gif->UserData)));
  }

  /// A pixel that has come to rest is set right, or each passing edge would leave a streak.
  bool needs_drawing(std::size_t place, const Rgb& colour) const {
    if (frames_ == 0) return true;
    return colour == previous_[place] ? colour != drawn_[place] : differs(colour, drawn_[place]);
  }

  void check(int succeeded) const {
    if (succeeded == GIF_ERROR) {
      fail("{}: cannot be written; check that the disk has room", file_.path().string());
    }
  }

  /// Delays are whole hundredths of a second, rounded so that they add up to the true time.
  void put_timing() {
    const auto start = [&](int frame) { return std::lround(frame * format_.frame_seconds * 100); };
    const GraphicsControlBlock control{
        .DisposalMode = DISPOSE_DO_NOT,
        .DelayTime = static_cast<int>(start(frames_ + 1) - start(frames_)),
        .TransparentColor = transparent};
    std::array<GifByteType, 4> block{};
    EGifGCBToExtension(&control, block.data());
    check(EGifPutExtension(gif_.get(), GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
  }

  void put_image(const std::vector<Rgb>& palette, std::vector<GifPixelType>& image) {
    std::array<GifColorType, palette_size> colours{};
    std::ranges::transform(palette, colours.begin(),
                           [](const Rgb& rgb) { return GifColorType{rgb[0], rgb[1], rgb[2]}; });
    const ColorMapObject map{.ColorCount = palette_size,
                             .BitsPerPixel = GifBitSize(palette_size),
                             .Colors = colours.data()};
    check(EGifPutImageDesc(gif_.get(), 0, 0, format_.width, format_.height, false, &map));
    check(EGifPutLine(gif_.get(), image.data(), static_cast<int>(image.size())));
  }

  const OutputFile& file_;
  VideoFormat format_;
  std::unique_ptr<std::FILE, Close> stream_;
  std::unique_ptr<GifFileType, Close> gif_;
  std::vector<Rgb> drawn_;  ///< each pixel's true colour when it was last drawn
  std::vector<Rgb> previous_;
  int frames_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> make_gif_encoder(const OutputFile& file, const VideoFormat& format) {
  return std::make_unique<GifEncoder>(file, format);
}

}  // namespace motoric::sim
