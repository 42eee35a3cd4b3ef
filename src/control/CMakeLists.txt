motoric_layer(
  control
  SOURCES accuracy.cc
          adaptation.cc
          adapter.cc
          benchmark.cc
          call.cc
          latency.cc
          location.cc
          loop.cc
          pacer.cc
          policy.cc
          runner.cc
          scheduler.cc
          source_thread.cc
          timeline.cc
  PUBLIC motoric_optim)
