motoric_layer(
  control
  SOURCES accuracy.cc
          adaptation.cc
          adapter.cc
          benchmark.cc
          call.cc
          inference.cc
          latency.cc
          loop.cc
          pacer.cc
          policy.cc
          runner.cc
          scheduler.cc
          timeline.cc
  PUBLIC motoric_optim)
