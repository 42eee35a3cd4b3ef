motoric_layer(
  controller
  SOURCES actor.cc
          c_interface.cc
          cadence.cc
          carried.cc
          controller.cc
          direct_actor.cc
          feed.cc
          guard.cc
          monitor.cc
          pilot.cc
          replay.cc
          scheduled_actor.cc
          shaper.cc
          wiring.cc
  PUBLIC motoric_chunks motoric_flight)
set_property(SOURCE c_interface.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
set_property(SOURCE c_interface.cc PROPERTY COMPILE_DEFINITIONS MOTORIC_VERSION="${PROJECT_VERSION}")
