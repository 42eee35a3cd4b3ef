#include <gif_lib.h>

#include <algorithm>

#include "core/random.h"
#include "sim/film/palette.h"
#include "sim/film/stage.h"
#include "support/support.h"

namespace motoric::sim {
namespace {

int distance(const Rgb& a, const Rgb& b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

TEST(Palette, IsExactWhenItHasRoomForEveryColour) {
  Random random(1);
  for (const std::size_t count : {1, 2, 17, 256}) {
    std::vector<Rgb> pixels(count);
    for (Rgb& pixel : pixels) std::ranges::generate(pixel, [&] { return random.bits(); });
    const IndexedPixels indexed = quantise(pixels, count);
    for (std::size_t i = 0; i < count; ++i)
      EXPECT_EQ(indexed.palette[indexed.indices[i]], pixels[i]);
  }
}

TEST(Palette, KeepsARareColourAmongManyShades) {
  std::vector<Rgb> pixels{{255, 0, 0}};
  for (int i = 0; i < 5000; ++i)
    pixels.push_back({90, 90, static_cast<std::uint8_t>(200 + i % 32)});
  const IndexedPixels indexed = quantise(pixels, 9);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    ASSERT_LE(distance(indexed.palette[indexed.indices[i]], pixels[i]), 2) << i;
  }
}

TEST(Gif, PlaysBackASlowFadeWithinItsToleranceAndOnTime) {
  const test::ScratchFolder folder;
  OutputFile file(folder.path() / "film.gif");
  const auto encoder = make_gif_encoder(file, {.width = 3, .height = 1, .frame_seconds = 0.045});
  std::vector<std::vector<Rgb>> frames;
  for (std::uint8_t i = 0; i < 20; ++i) {
    encoder->add(frames.emplace_back(std::vector<Rgb>{{i, 0, 0}, {0, 0, 0}, {9, 99, 199}}));
  }
  encoder->finish();

  GifFileType* gif = DGifOpenFileName(file.draft().c_str(), nullptr);
  ASSERT_EQ(DGifSlurp(gif), GIF_OK);
  ASSERT_EQ(gif->ImageCount, 20);
  std::vector<Rgb> screen(3, {255, 255, 255});
  int hundredths = 0;
  for (int frame = 0; frame < 20; ++frame) {
    GraphicsControlBlock control{};
    DGifSavedExtensionToGCB(gif, frame, &control);
    hundredths += control.DelayTime;
    const SavedImage& image = gif->SavedImages[frame];
    for (std::size_t i = 0; i < 3; ++i) {
      const auto [red, green, blue] = image.ImageDesc.ColorMap->Colors[image.RasterBits[i]];
      if (image.RasterBits[i] != control.TransparentColor) screen[i] = {red, green, blue};
      EXPECT_LE(distance(screen[i], frames[frame][i]), 6);
    }
  }
  EXPECT_EQ(hundredths, 90);
  DGifCloseFile(gif, nullptr);
}

TEST(Stage, DressesABareSceneFollowsItsRobotAndLeavesTheOriginalAlone) {
  const test::ScratchFolder folder;
  Scene scene(folder.write("bare.xml", R"(<mujoco><worldbody>
    <geom type="plane" size="0 0 1"/>
    <body pos="0 0 1"><freejoint/><geom group="3" size="0.1" pos="0.3 0 0"/></body>
  </worldbody></mujoco>)"));
  Stage stage(scene, std::nullopt, {64, 36, 0.04});
  EXPECT_EQ(stage.model().ntex, 2);
  EXPECT_EQ(stage.model().nlight, 1);
  EXPECT_EQ(scene.model().ntex + scene.model().nlight, 0);

  const float camera_x = stage.show(take_pose(scene)).camera[0].pos[0];
  scene.data().qpos[0] += 50;
  const mjvScene& picture = stage.show(take_pose(scene));
  EXPECT_NEAR(picture.camera[0].pos[0], camera_x + 50, 1e-4);
  EXPECT_EQ(picture.ngeom, 4) << "the floor, the sphere, a trunk and a rod";
}

}  // namespace
}  // namespace motoric::sim
