#pragma once

#include "train/ppo/ppo.h"

namespace motoric::train::ppo {

using MakePpo = std::unique_ptr<Ppo> (*)(const Context&, const Spaces&);

/// Trains by PPO in the environments of the recipe's `task`.
std::unique_ptr<Learner> make_learner(const Context& context, MakePpo make);

template <class Algorithm>
std::unique_ptr<Learner> make_learner(const Context& context) {
  return make_learner(context,
                      [](const Context& given, const Spaces& spaces) -> std::unique_ptr<Ppo> {
                        return std::make_unique<Algorithm>(given, spaces);
                      });
}

}  // namespace motoric::train::ppo
