#include "train/world_model/windows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "train/world_model/augment.h"

namespace motoric::train::world_model {
namespace {

void add_noise(std::span<float> rows, const std::vector<data::Columns::Signal>& signals,
               Random& random) {
  std::vector<float> noise(rows.size());
  random.fill_normal(noise);
  for (std::size_t i = 0; i < rows.size();) {
    for (const data::Columns::Signal& signal : signals) {
      for (const std::size_t end = i + element_count(signal.shape); i < end; ++i)
        rows[i] += static_cast<float>(signal.noise) * noise[i];
    }
  }
}

void augment(const data::Columns& columns, const Sizes& sizes, const Sample& sample,
             Random& random) {
  add_noise(sample["proprio_obs_hist"], columns.proprio, random);
  const std::span<float> extero = sample["extero_obs"];
  if (!sizes.has_cameras()) return add_noise(extero, columns.extero, random);
  const std::size_t size = extero.size() / sizes.extero[0];
  for (std::size_t first = 0; first < extero.size(); first += size)
    augment_image(extero.subspan(first, size), sizes.extero[1], sizes.extero[2], random);
}

}  // namespace

// A Feistel network permutes the numbers of an even count of bits, and is walked until it comes
// back into range.
std::size_t shuffled(std::size_t index, std::size_t count, std::uint64_t key) {
  const auto half = static_cast<unsigned>(std::bit_width(count) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    std::uint64_t left = index >> half;
    std::uint64_t right = index & mask;
    for (std::uint64_t round = 0; round < 6; ++round)
      left = std::exchange(right, left ^ (Random(key + round, right).bits() & mask));
    index = left << half | right;
  } while (index >= count);
  return index;
}

Split::Split(std::span<const std::size_t> episode_starts, double training_share, std::uint64_t seed)
    : seed_(Random(seed).bits()) {
  const std::size_t episodes = episode_starts.size() - 1;
  for (std::size_t i = 0; i < episodes; ++i) {
    const std::size_t episode = shuffled(i, episodes, seed_);
    starts_.push_back(episode_starts[episode]);
    places_.push_back(places_.back() + episode_starts[episode + 1] - episode_starts[episode]);
  }
  const auto wanted =
      static_cast<std::size_t>(training_share * static_cast<double>(places_.back()));
  training_size_ = std::clamp<std::size_t>(wanted, 1, places_.back() - 1);
}

std::size_t Split::training(std::uint64_t epoch, std::size_t index) const {
  return window_at(shuffled(index, training_size_, Random(seed_, epoch).bits()));
}

std::size_t Split::window_at(std::size_t place) const {
  const auto episode = std::ranges::upper_bound(places_, place) - places_.begin() - 1;
  return starts_[episode] + place - places_[episode];
}

void load_window(const data::DataSet& data, const Sizes& sizes, std::size_t window,
                 const Sample& sample, Random* noise) {
  const std::size_t steps = sizes.history + sizes.horizon;
  std::vector<float> proprio((steps + 1) * sizes.proprio);
  std::vector<float> extero((sizes.horizon + 1) * sample["extero_obs"].size());
  std::vector<float> actions(steps * sizes.actions);
  data.read(window, {proprio, extero, actions, sample["fut_cmds"], sample["label_rewards"],
                     sample["label_values"], sample["label_exp_pol_flags"]});

  const auto divide = [&](std::span<const float> rows, const char* past,
                          std::initializer_list<const char*> futures) {
    std::ranges::copy(rows.first(sample[past].size()), sample[past].begin());
    for (const char* future : futures)
      std::ranges::copy(rows.last(sample[future].size()), sample[future].begin());
  };
  divide(proprio, "proprio_obs_hist", {"label_proprio_obs"});
  divide(extero, "extero_obs", {"label_extero_obs"});
  divide(actions, "acts_hist", {"fut_acts", "label_actions"});
  if (noise != nullptr) augment(data.columns(), sizes, sample, *noise);
}

}  // namespace motoric::train::world_model
