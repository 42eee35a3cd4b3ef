motoric_test(train SOURCES ring_buffer_test.cc train_test.cc windows_test.cc world_model_input_test.cc LINK motoric_train THREADED)

# What the Python tests compare with optax, Brax and Flax. They lie beside the command.
function(motoric_replay name source)
  add_executable(${name} ${source})
  motoric_configure(${name})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE motoric_train)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(tests ${name})
endfunction()
motoric_replay(train_replay replay.cc)
motoric_replay(world_model_replay world_model_replay.cc)
motoric_replay(pi05_replay pi05_replay.cc)
