#include "train/lanes.h"

#include <algorithm>
#include <exception>

#include "kernels/split.h"
#include "optim/arithmetic.h"

namespace motoric::train {

Lanes::Lanes(const models::Entry& entry, const std::vector<const optim::Variables*>& changing,
             const optim::Variables* trained, std::size_t most_lanes, kernels::Team& team)
    : team_(team), lanes_(std::min(team.size(), most_lanes)) {
  if (trained != nullptr) gradient_ = optim::Variables(trained->leaves());
  for (Lane& lane : lanes_) {
    lane.gradient = optim::Variables(gradient_.leaves());
    lane.routine.emplace(entry, changing, lanes_.size() == 1 ? team : kernels::Team::solo(),
                         trained != nullptr ? &lane.gradient : nullptr);
  }
  part_size_ = routine().input("share").size();
}

std::vector<std::string> Lanes::terms() const {
  std::vector<std::string> names;
  for (const Port& output : routine().outputs()) {
    if (output.shape.empty()) names.push_back(output.name);
  }
  return names;
}

/// Works on those samples, from `first` on, that the lanes hold at once.
void Lanes::visit(std::size_t first, std::size_t samples, const Fill& work) {
  std::vector<std::exception_ptr> errors(std::min(lanes_.size() * part_size_, samples - first));
  team_.for_each(errors.size(), [&](std::size_t i, std::size_t) {
    try {
      work(first + i, Sample(routine(i / part_size_), i % part_size_));
    } catch (...) {
      errors[i] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

Metrics Lanes::operator()(std::size_t samples, const Fill& fill, const Fill& take) {
  Metrics sums;
  for (std::string& name : terms()) sums.push_back({std::move(name), 0});
  const optim::Arithmetic arithmetic{team_};
  for (std::size_t first = 0; first < samples; first += lanes_.size() * part_size_) {
    for (std::size_t i = 0; i < lanes_.size() * part_size_; ++i) {
      routine(i / part_size_).input("share")[i % part_size_] =
          first + i < samples ? 1 / static_cast<float>(samples) : 0;
    }
    visit(first, samples, fill);
    const std::size_t parts =
        std::min(lanes_.size(), kernels::divide_up(samples - first, part_size_));
    team_.for_each(parts, [&](std::size_t i, std::size_t) { lanes_[i].routine->run(); });
    if (take) visit(first, samples, take);
    for (std::size_t i = 0; i < parts; ++i) {
      for (Metric& sum : sums) sum.value += routine(i).output(sum.name)[0];
      const std::span<const float> part = lanes_[i].gradient.all();
      if (first + i == 0) {
        arithmetic.scale(1, part, gradient_.all());
      } else {
        arithmetic.blend(1, gradient_.all(), 1, part, gradient_.all());
      }
    }
  }
  return sums;
}

}  // namespace motoric::train
