motoric_test(models SOURCES models_test.cc LINK motoric_control)

# What tests/python/test_gradients.py compares with JAX. It lies beside the command.
add_executable(gradient_probe gradient_probe.cc)
motoric_configure(gradient_probe)
target_link_libraries(gradient_probe PRIVATE motoric_models)
set_target_properties(gradient_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tests gradient_probe)
