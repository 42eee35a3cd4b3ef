find_package(GIF REQUIRED)

motoric_test(
  sim
  SOURCES camera_test.cc draws_test.cc examples_test.cc faults_test.cc film_test.cc ground_test.cc robot_task_test.cc sled_test.cc
  LINK motoric_sim GIF::GIF)
motoric_test(environments SOURCES environments_test.cc LINK motoric_sim THREADED)
motoric_test(myo SOURCES myo_test.cc LINK motoric_sim THREADED)

# What tests/python/test_myofullbody.py compares with NumPy. It lies beside the command.
add_executable(myo_probe myo_probe.cc)
motoric_configure(myo_probe)
target_compile_options(myo_probe PRIVATE -O0)
target_link_libraries(myo_probe PRIVATE motoric_sim motoric_checkpoint)
set_target_properties(myo_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tests myo_probe)
