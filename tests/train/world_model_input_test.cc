// What prepares a world model's input: an expert's view, and the augmentation of images.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "train/world_model/augment.h"
#include "train/world_model/collect_task.h"

namespace motoric::train::world_model {
namespace {

using Floats = std::vector<float>;

constexpr std::size_t rows = 13;
constexpr std::size_t columns = 19;

template <class Pixel>
Floats paint(const Pixel& pixel) {
  Floats image;
  for (std::size_t i = 0; i < rows * columns * 3; ++i) {
    const std::size_t row = i / 3 / columns;
    const std::size_t column = i / 3 % columns;
    image.push_back(static_cast<float>(
        pixel(static_cast<double>(row), static_cast<double>(column), static_cast<double>(i % 3))));
  }
  return image;
}

void expect_change(const Augmentation& augmentation, Floats image, const Floats& expected) {
  augmentation.apply(image, rows, columns);
  for (std::size_t i = 0; i < image.size(); ++i) ASSERT_NEAR(image[i], expected[i], 0.01) << i;
}

double ramp(double row, double column, double channel) { return 7 * row + 3 * column + channel; }

TEST(Augmentation, ACropIsStretchedBetweenPixelCentres) {
  expect_change({}, paint(ramp), paint(ramp));
  expect_change({.vertical = {0.1, 0.85}, .horizontal = {0.05, 0.9}}, paint(ramp),
                paint([](double row, double column, double channel) {
                  return ramp(0.1 * rows + 0.85 * (row + 0.5) - 0.5,
                              0.05 * columns + 0.9 * (column + 0.5) - 0.5, channel);
                }));
}

TEST(Augmentation, ContrastTurnsAboutTheBrightenedMeanAndIsClipped) {
  const auto colour = [](double red, double green, double blue) {
    return paint([=](double, double, double k) { return k == 0 ? red : k == 1 ? green : blue; });
  };
  expect_change({.brightness = 1.2, .contrast = 1.1}, colour(0, 50, 250), colour(0, 54, 255));
}

TEST(Augmentation, ABlurredPointIsAGaussian) {
  const auto bell = [](double x) {
    return std::abs(x) > 3 ? 0 : std::exp(-x * x / 2) / 2.50595;  // the sum of its seven values
  };
  expect_change(
      {.blur = 1},
      paint([](double i, double j, double k) { return i == 6 && j == 5 ? 99 * k : 0; }),
      paint([&](double i, double j, double k) { return 99 * k * bell(i - 6) * bell(j - 5); }));
}

TEST(Augmentation, DrawsSpanThePortsRanges) {
  Random random(3);
  std::vector<Augmentation> draws(2000);
  std::ranges::generate(draws, [&] { return Augmentation::draw(random); });
  const auto expect_range = [&](auto part, double least, double most) {
    const auto [low, high] = std::ranges::minmax(draws, {}, part);
    EXPECT_NEAR(std::invoke(part, low), least, 0.01);
    EXPECT_NEAR(std::invoke(part, high), most, 0.01);
  };
  expect_range([](const Augmentation& a) { return a.vertical.length; }, 0.85, 1);
  expect_range([](const Augmentation& a) { return a.horizontal.start + a.horizontal.length; }, 0.85,
               1);
  expect_range(&Augmentation::brightness, 0.8, 1.2);
  expect_range(&Augmentation::contrast, 0.8, 1.2);
  EXPECT_NEAR(
      static_cast<double>(std::erase_if(draws, [](const Augmentation& a) { return a.blur == 0; })),
      1000, 70);
  expect_range(&Augmentation::blur, 0.1, 1.5);
}

TEST(ExpertView, StacksFramesAsARobotFilesHistoryDoes) {
  const auto after_two_steps = [](robot::History history) {
    const ExpertView view{.frame_size = 2, .critic_size = 1, .history = history};
    Floats seen;
    view.observe(Floats{-1, 1, 2, 8}, seen);
    view.observe(Floats{-1, 3, 4, 9}, seen);
    return seen;
  };
  EXPECT_EQ(after_two_steps({}), (Floats{3, 4, 9}));
  EXPECT_EQ(after_two_steps({3, true, true}), (Floats{3, 4, 1, 2, 0, 0, 9}));
  EXPECT_EQ(after_two_steps({3, false, false}), (Floats{1, 2, 1, 2, 3, 4, 9}));
}

}  // namespace
}  // namespace motoric::train::world_model
