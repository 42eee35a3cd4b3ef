motoric_test(robot SOURCES control_loop_test.cc playground_test.cc robot_file_test.cc
             LINK motoric_robot)
