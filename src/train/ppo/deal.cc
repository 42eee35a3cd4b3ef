#include "train/ppo/deal.h"

#include <algorithm>

namespace motoric::train::ppo {

Deal::Deal(optim::Cluster& cluster, std::size_t envs, std::span<const std::size_t> items,
           const std::function<Indices(std::span<const std::size_t>)>& samples_of)
    : cluster_(cluster), sent_counts_(cluster.size()), received_counts_(cluster.size()) {
  if (cluster.size() == 1) {
    sent_ = samples_of(items);
    return;
  }
  Indices firsts(cluster.size());
  for (std::size_t rank = 0; rank < cluster.size(); ++rank)
    firsts[rank] = cluster.share_of(envs, rank).first;
  const optim::Share held = cluster.share_of(envs);

  std::vector<Indices> places(cluster.size());  // by the process that holds the sample
  for (std::size_t taker = 0; taker < cluster.size(); ++taker) {
    const optim::Share part = cluster.share_of(items.size(), taker);
    const Indices samples = samples_of(items.subspan(part.first, part.size));
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const std::size_t env = samples[i] % envs;
      const auto holder =
          static_cast<std::size_t>(std::ranges::upper_bound(firsts, env) - firsts.begin() - 1);
      if (taker == cluster.rank()) places[holder].push_back(i);
      if (holder != cluster.rank()) continue;
      sent_.push_back(samples[i] / envs * held.size + env - held.first);
      ++sent_counts_[taker];
    }
  }
  for (std::size_t holder = 0; holder < cluster.size(); ++holder) {
    received_counts_[holder] = places[holder].size();
    places_.insert(places_.end(), places[holder].begin(), places[holder].end());
  }
}

void Deal::operator()(const float* rows, std::size_t width, std::span<float> out) const {
  const auto pick = [&](std::span<float> picked) {
    for (std::size_t i = 0; i < sent_.size(); ++i)
      std::copy_n(rows + sent_[i] * width, width, &picked[i * width]);
  };
  if (cluster_.size() == 1) return pick(out);

  std::vector<float> sent(sent_.size() * width);
  std::vector<float> received(out.size());
  pick(sent);
  cluster_.exchange(width * sizeof(float), std::as_bytes(std::span(sent)), sent_counts_,
                    std::as_writable_bytes(std::span(received)), received_counts_);
  for (std::size_t i = 0; i < places_.size(); ++i)
    std::copy_n(&received[i * width], width, &out[places_[i] * width]);
}

}  // namespace motoric::train::ppo
