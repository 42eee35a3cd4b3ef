add_subdirectory(report)

motoric_layer(
  train
  SOURCES learners.cc
          recipe.cc
          run_folder.cc
          task_source.cc
          train.cc
          ppo/learner.cc
          ppo/moments.cc
          ppo/objective.cc
          ppo/ppo.cc
          ppo/rollout.cc
          ppo/brax/algorithm.cc
          ppo/brax/loss.cc
          ppo/brax/networks.cc
          ppo/brax/normaliser.cc
          ppo/brax/settings.cc
          ppo/musclemimic/algorithm.cc
          ppo/musclemimic/budget.cc
          ppo/musclemimic/loss.cc
          ppo/musclemimic/networks.cc
          ppo/musclemimic/settings.cc
  PUBLIC motoric_optim motoric_report motoric_sim)
