motoric_layer(
  control
  SOURCES benchmark.cc call.cc latency.cc policy.cc runner.cc
  PUBLIC motoric_models)
