motoric_test(
  robot
  SOURCES allocation_test.cc control_loop_test.cc playground_test.cc robot_file_test.cc
          training_terms_test.cc
  LINK motoric_robot motoric_watch)
