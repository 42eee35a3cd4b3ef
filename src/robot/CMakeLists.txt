motoric_layer(
  robot
  SOURCES camera_term.cc control_loop.cc field.cc foot_terms.cc height_map.cc layered_keys.cc robot.cc robot_file.cc
          safety.cc scorer.cc signal.cc terms.cc
  PUBLIC motoric_core)
