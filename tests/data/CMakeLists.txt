motoric_test(data SOURCES data_test.cc LINK motoric_data THREADED)

# What tests/python/test_data.py compares with h5py and NumPy. It lies beside the command.
add_executable(data_probe probe.cc)
motoric_configure(data_probe)
target_link_libraries(data_probe PRIVATE motoric_data motoric_checkpoint)
set_target_properties(data_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tests data_probe)
