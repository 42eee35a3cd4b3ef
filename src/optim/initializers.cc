#include "optim/initializers.h"

#include <algorithm>
#include <cmath>

#include "kernels/denormals.h"
#include "kernels/transpose.h"

namespace motoric::optim {
namespace {

/// Gram and Schmidt's, on the rows of a wide matrix. A second pass removes what rounding leaves,
/// and a block of rows stays in cache while all the earlier ones pass by.
void orthonormalise(kernels::Rows matrix, std::size_t rows) {
  constexpr std::size_t block = 32;
  const kernels::Isa& isa = kernels::supported_isas()[0];
  const std::size_t columns = matrix.stride;
  for (std::size_t first = 0; first < rows; first += block) {
    const std::size_t end = std::min(rows, first + block);
    for (int pass = 0; pass < 2; ++pass) {
      for (std::size_t done = 0; done < end; ++done) {
        float* const unit = matrix.from(done).data;
        if (done >= first)
          isa.blend(1 / std::sqrt(isa.dot(unit, unit, columns)), unit, 0, unit, unit, columns);
        for (std::size_t later = std::max(first, done + 1); later < end; ++later) {
          float* const row = matrix.from(later).data;
          isa.blend(1, row, -isa.dot(row, unit, columns), unit, row, columns);
        }
      }
    }
  }
}

}  // namespace

Initializer constant(double value) {
  return [value](std::span<float> values, const Shape&, Random&) {
    std::ranges::fill(values, static_cast<float>(value));
  };
}

Initializer orthogonal(double gain) {
  return [gain](std::span<float> values, const Shape& shape, Random& random) {
    const auto [rows, columns] = std::minmax(shape[0], shape[1]);
    std::vector<float> wide(values.size());
    random.fill_normal(wide);
    orthonormalise({wide.data(), columns}, rows);
    for (float& value : wide) value *= static_cast<float>(gain);
    if (shape[0] == rows) {
      std::ranges::copy(wide, values.begin());
    } else {
      kernels::transpose(kernels::supported_isas()[0], {wide.data(), columns}, rows, columns,
                         {values.data(), rows}, kernels::Team::solo());
    }
  };
}

Initializer lecun_uniform() {
  return [](std::span<float> values, const Shape& shape, Random& random) {
    const double bound =
        std::sqrt(3.0 * static_cast<double>(shape.back()) / static_cast<double>(values.size()));
    for (float& value : values) value = static_cast<float>(random.uniform(-bound, bound));
  };
}

Initializer lecun_normal(std::size_t fan_in) {
  constexpr double deviation_once_cut = 0.87962566103423978;
  const auto scale =
      static_cast<float>(1 / (deviation_once_cut * std::sqrt(static_cast<double>(fan_in))));
  return [scale](std::span<float> values, const Shape&, Random& random) {
    random.fill_normal(values);
    for (float& value : values) {
      while (std::abs(value) >= 2) random.fill_normal({&value, 1});
      value *= scale;
    }
  };
}

Initializer normal(double deviation) {
  return [deviation](std::span<float> values, const Shape&, Random& random) {
    random.fill_normal(values);
    for (float& value : values) value *= static_cast<float>(deviation);
  };
}

void Blueprint::add(const std::string& path, Shape shape, Initializer initializer) {
  parts_.emplace_back(Leaf{path_of(path), LeafKind::jax_array, DType::float32, std::move(shape)},
                      std::move(initializer));
}

void Blueprint::dense(const std::string& path, std::size_t inputs, std::size_t outputs,
                      Initializer kernel) {
  add(path + "/kernel", {inputs, outputs}, std::move(kernel));
  add(path + "/bias", {outputs}, constant(0));
}

void Blueprint::layer_norm(const std::string& path, std::size_t width) {
  add(path + "/scale", {width}, constant(1));
  add(path + "/bias", {width}, constant(0));
}

std::vector<Leaf> Blueprint::leaves() const {
  std::vector<Leaf> leaves;
  leaves.reserve(parts_.size());
  for (const auto& [leaf, initializer] : parts_) leaves.push_back(leaf);
  std::ranges::sort(leaves, [](const Leaf& a, const Leaf& b) {
    return std::ranges::lexicographical_compare(a.path, b.path, {}, &Key::name, &Key::name);
  });
  return leaves;
}

void Blueprint::initialise(const Variables& weights, std::uint64_t seed,
                           kernels::Team& team) const {
  const kernels::FlushDenormals flush;
  team.for_each(parts_.size(), [&](std::size_t i, std::size_t) {
    const auto& [leaf, initializer] = parts_[i];
    Random random(Random(seed, i).bits());
    initializer(weights.find(join_path(leaf.path)), leaf.shape, random);
  });
}

}  // namespace motoric::optim
