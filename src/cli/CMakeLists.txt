find_package(CLI11 REQUIRED)

add_executable(
  motoric_cli
  bench.cc
  command.cc
  convert.cc
  diff.cc
  inspect.cc
  inspect_outline.cc
  main.cc
  run.cc
  serve.cc
  sim.cc
  train.cc
  tree_view.cc
  verify.cc)
motoric_configure(motoric_cli)
motoric_expose_headers(motoric_cli cli)
target_link_libraries(motoric_cli PRIVATE motoric_control motoric_serve motoric_sim motoric_train
                                          CLI11::CLI11)
set_target_properties(motoric_cli PROPERTIES OUTPUT_NAME motoric RUNTIME_OUTPUT_DIRECTORY
                                                                 ${PROJECT_BINARY_DIR})
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS
                                               MOTORIC_VERSION="${PROJECT_VERSION}")

if(TARGET motoric_mpi)
  add_dependencies(motoric_cli motoric_mpi)
  set_property(TARGET motoric_cli APPEND PROPERTY BUILD_RPATH "$ORIGIN")
endif()
