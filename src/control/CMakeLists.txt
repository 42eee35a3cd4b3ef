motoric_layer(
  control
  SOURCES adaptation.cc adapter.cc benchmark.cc call.cc latency.cc policy.cc runner.cc
  PUBLIC motoric_optim)
