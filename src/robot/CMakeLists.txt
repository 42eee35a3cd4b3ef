find_package(yaml-cpp REQUIRED)
# Version 0.8 renamed the target.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

motoric_layer(
  robot
  SOURCES control_loop.cc field.cc robot.cc robot_file.cc scorer.cc signal.cc terms.cc yaml.cc
  PUBLIC motoric_core
  PRIVATE yaml-cpp::yaml-cpp)
