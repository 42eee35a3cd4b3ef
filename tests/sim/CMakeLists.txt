find_package(GIF REQUIRED)

motoric_test(
  sim
  SOURCES draws_test.cc examples_test.cc film_test.cc ground_test.cc robot_task_test.cc
  LINK motoric_sim GIF::GIF)
motoric_test(environments SOURCES environments_test.cc LINK motoric_sim THREADED)
