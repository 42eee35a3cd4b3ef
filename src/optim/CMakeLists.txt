motoric_layer(
  optim
  SOURCES cluster.cc
          initializers.cc
          live_tree.cc
          newton_schulz.cc
          optimizer.cc
          routine.cc
          schedule.cc
          variables.cc
  PUBLIC motoric_models)
