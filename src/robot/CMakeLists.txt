motoric_layer(
  robot
  SOURCES control_loop.cc field.cc robot.cc robot_file.cc scorer.cc signal.cc terms.cc
  PUBLIC motoric_core)
