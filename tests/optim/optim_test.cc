#include <algorithm>
#include <cmath>

#include "checkpoint/writer.h"
#include "optim/initializers.h"
#include "optim/optimizer.h"
#include "support/numbers.h"
#include "support/support.h"

namespace motoric::optim {
namespace {

using test::are_close;
using test::draw_size;
using test::fails_with;

/// Plain linear algebra, in double precision.
struct Matrix {
  std::size_t rows;
  std::size_t columns;
  std::vector<double> values = std::vector<double>(rows * columns);

  static Matrix of(const Shape& shape, std::span<const float> floats) {
    return {shape[0], shape[1], {floats.begin(), floats.end()}};
  }
  std::vector<float> floats() const { return {values.begin(), values.end()}; }

  Matrix transposed() const {
    Matrix out{columns, rows};
    for (std::size_t i = 0; i < values.size(); ++i)
      out.values[i % columns * rows + i / columns] = values[i];
    return out;
  }
  Matrix operator*(const Matrix& right) const {
    Matrix out{rows, right.columns};
    for (std::size_t i = 0; i < out.values.size(); ++i) {
      for (std::size_t k = 0; k < columns; ++k) {
        out.values[i] +=
            values[i / out.columns * columns + k] * right.values[k * out.columns + i % out.columns];
      }
    }
    return out;
  }
};

/// Some edges of the kernels' tiles, and then random ones.
std::vector<Shape> matrix_shapes(Random& random) {
  std::vector<Shape> shapes{{1, 1}, {1, 9}, {70, 1}, {33, 33}, {65, 70}, {300, 5}};
  while (shapes.size() < 16) shapes.push_back({draw_size(random, 2, 50), draw_size(random, 2, 50)});
  return shapes;
}

TEST(Orthogonal, TheShorterSideIsOrthonormalTimesTheGain) {
  Random random(1);
  for (const Shape& shape : matrix_shapes(random)) {
    std::vector<float> values(element_count(shape));
    orthogonal(2)(values, shape, random);
    const Matrix x = Matrix::of(shape, values);
    const Matrix gram = x.rows < x.columns ? x * x.transposed() : x.transposed() * x;
    std::vector<float> expected(gram.values.size());
    for (std::size_t i = 0; i < expected.size(); i += gram.rows + 1) expected[i] = 4;
    EXPECT_TRUE(are_close(gram.floats(), expected, 1e-5)) << format_shape(shape);
  }
}

TEST(LecunUniform, TheVarianceIsOneOverTheInputs) {
  Random random(2);
  std::vector<float> values(50UL * 400);
  lecun_uniform()(values, {50, 400}, random);
  double squares = 0;
  for (const float value : values) squares += value * value;
  EXPECT_NEAR(squares / static_cast<double>(values.size()), 1.0 / 50, 0.03 / 50);
}

TEST(LecunNormal, IsCutOffAndStillHasAVarianceOfOneOverTheFanIn) {
  Random random(2);
  std::vector<float> values(40'000);
  lecun_normal(25)(values, {values.size()}, random);
  double squares = 0;
  for (const float value : values) squares += value * value;
  EXPECT_NEAR(squares / static_cast<double>(values.size()), 1.0 / 25, 0.03 / 25);
  const auto [least, most] = std::ranges::minmax(values);
  EXPECT_NEAR(most, 2 / 0.8796 / 5, 1e-3);
  EXPECT_NEAR(least, -most, 1e-3);
}

/// X ← a·X + b·S·X + c·S²·X,   S = X·Xᵀ
Matrix plain_newton_schulz(Matrix x, NewtonSchulz::Coefficients coefficients, std::size_t steps) {
  if (x.rows > x.columns)
    return plain_newton_schulz(x.transposed(), coefficients, steps).transposed();
  const double norm =
      std::sqrt(std::inner_product(x.values.begin(), x.values.end(), x.values.begin(), 0.0));
  for (double& value : x.values) value /= norm + 1e-8;
  const auto [a, b, c] = coefficients;
  for (std::size_t step = 0; step < steps; ++step) {
    const Matrix gram = x * x.transposed();
    const Matrix once = gram * x;
    const Matrix twice = gram * once;
    for (std::size_t i = 0; i < x.values.size(); ++i)
      x.values[i] = a * x.values[i] + b * once.values[i] + c * twice.values[i];
  }
  return x;
}

TEST(NewtonSchulz, EqualsThePlainFormulaOnEveryInstructionSet) {
  constexpr NewtonSchulz::Coefficients coefficients{3.4445F, -4.775F, 2.0315F};
  Random random(3);
  kernels::Team team(3);
  const std::vector<Shape> shapes = matrix_shapes(random);
  for (const Shape& shape : shapes) {
    const std::vector<float> x = test::normal_values(element_count(shape), random);
    const Matrix expected = plain_newton_schulz(Matrix::of(shape, x), coefficients, 5);
    for (const kernels::Isa& isa : kernels::supported_isas()) {
      NewtonSchulz orthogonalise({shape}, {team, isa});
      // Five steps magnify a rounding error by up to a⁵, which is about 500.
      EXPECT_TRUE(are_close(orthogonalise(x, shape, coefficients, 5), expected.floats(), 5e-5))
          << format_shape(shape);
    }
  }
}

TEST(Schedule, AWarmUpRisesToThePeakAndACosineFallsToTheFloor) {
  Random random(4);
  for (int trial = 0; trial < 100; ++trial) {
    const bool holds = trial % 2 == 0;
    const std::uint64_t updates = draw_size(random, 2, 60);
    const std::uint64_t warmup = draw_size(random, 0, updates - 1);
    const Schedule schedule{
        holds ? Schedule::Kind::warmup_hold_cosine : Schedule::Kind::warmup_cosine,
        2,
        updates,
        3,
        warmup,
        0.25};
    const std::uint64_t fall = holds ? std::max(warmup, updates / 2) : warmup;
    for (std::uint64_t k = 0; k < updates + 3; ++k) {
      const double rate = schedule.rate(3 * k);
      EXPECT_EQ(schedule.rate(3 * k + 2), rate);
      if (k < warmup) {
        EXPECT_DOUBLE_EQ(rate, 2 * static_cast<double>(k) / static_cast<double>(warmup));
      } else if (k <= fall || k >= updates) {
        EXPECT_DOUBLE_EQ(rate, k <= fall ? 2 : 0.5);
      } else {
        EXPECT_LT(rate, schedule.rate(3 * k - 1));
      }
    }
  }
}

/// The weights after some steps on random gradients, which are large enough to be shared out.
std::vector<float> optimise(const OptimizerSettings& settings, std::size_t threads) {
  Blueprint blueprint;
  blueprint.dense("wide", 90, 400, orthogonal(1));
  blueprint.dense("tall", 400, 50, orthogonal(1));
  const Variables weights(blueprint.leaves());
  const Variables gradient(blueprint.leaves());
  kernels::Team team(threads);
  blueprint.initialise(weights, 5, team);
  Optimizer optimizer(settings, weights, team);
  Random random(6);
  for (int step = 0; step < 2; ++step) {
    for (std::size_t i = 0; i < gradient.size(); ++i) random.fill_normal(gradient[i]);
    EXPECT_TRUE(optimizer.step(gradient).was_taken);
  }
  return {weights.all().begin(), weights.all().end()};
}

TEST(Optimizer, TheStepsAreTheSameOnAnyThreads) {
  OptimizerSettings settings{.schedule = {.peak = 0.01}, .max_gradient_norm = 1};
  EXPECT_EQ(optimise(settings, 1), optimise(settings, 3));
  settings.muon = OptimizerSettings::Muon{.adaptive = true};
  EXPECT_EQ(optimise(settings, 1), optimise(settings, 3));
}

class LiveTreeTest : public testing::Test {
 protected:
  template <class T>
  Checkpoint saved(T value) {
    LiveTree tree;
    tree.add(path_of("state/0/x"), value);
    const std::filesystem::path path = folder_.path() / std::to_string(++saves_);
    save_checkpoint(path, {.items = {{"", tree.output()}}});
    return Checkpoint::open(path, print_note);
  }

  template <class T>
  static T restored(const Checkpoint& checkpoint, T value = {}, const char* path = "state/0/x") {
    LiveTree tree;
    tree.add(path_of(path), value);
    tree.restore(checkpoint);
    return value;
  }

 private:
  test::ScratchFolder folder_;
  int saves_ = 0;
};

TEST_F(LiveTreeTest, RestoresWhatItSaved) {
  EXPECT_EQ(restored<double>(saved(0.1)), 0.1);
  EXPECT_EQ(restored<bool>(saved(true)), true);
  EXPECT_EQ(restored<std::uint64_t>(saved(~std::uint64_t{0})), ~std::uint64_t{0});
  const std::vector values{1.5F, -2.0F};
  EXPECT_EQ(restored(saved(values), std::vector<float>(2)), values);
}

TEST_F(LiveTreeTest, ANumberMayBeStoredInAnotherWidthThatItFits) {
  EXPECT_EQ(restored<float>(saved(0.1)), 0.1F);
  EXPECT_EQ(restored<std::int32_t>(saved(std::int64_t{7})), 7);
  EXPECT_EQ(restored<std::int64_t>(saved(7)), 7);
  EXPECT_TRUE(fails_with([&] { restored<std::int32_t>(saved(std::int64_t{1} << 31)); }, {"int32"}));
  EXPECT_TRUE(fails_with([&] { restored<std::int32_t>(saved(0.5)); }, {"int32"}));
}

TEST_F(LiveTreeTest, RefusesALeafThatIsMissingMisshapenOrNotFinite) {
  EXPECT_TRUE(fails_with([&] { restored(saved(1.0F), 0.0F, "y"); }, {"y is missing"}));
  EXPECT_TRUE(fails_with([&] { restored(saved(1.0F), std::vector<float>(2)); }, {"has shape"}));
  EXPECT_TRUE(fails_with([&] { restored<float>(saved(NAN)); }, {"state/0/x is not finite"}));
  EXPECT_TRUE(fails_with([&] { restored<double>(saved(HUGE_VAL)); }, {"is not finite"}));
}

}  // namespace
}  // namespace motoric::optim
