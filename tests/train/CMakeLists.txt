motoric_test(train SOURCES ring_buffer_test.cc train_test.cc world_model_input_test.cc LINK motoric_train THREADED)

# What the Python tests compare with optax and Brax. It lies beside the command.
add_executable(train_replay replay.cc)
motoric_configure(train_replay)
target_compile_options(train_replay PRIVATE -O0)
target_link_libraries(train_replay PRIVATE motoric_train)
set_target_properties(train_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tests train_replay)
