find_package(CLI11 REQUIRED)

add_executable(
  motoric_cli
  accuracy.cc
  bench.cc
  command.cc
  convert.cc
  diff.cc
  export.cc
  help_files.cc
  inspect.cc
  inspect_outline.cc
  main.cc
  replay.cc
  run.cc
  tree_view.cc
  verify.cc)
if(MOTORIC_BUILD_OPENPI)
  target_sources(motoric_cli PRIVATE serve.cc)
  target_link_libraries(motoric_cli PRIVATE motoric_serve)
  target_compile_definitions(motoric_cli PRIVATE MOTORIC_HAS_SERVER)
endif()
if(MOTORIC_BUILD_SIM)
  target_sources(motoric_cli PRIVATE sim.cc train.cc)
  target_link_libraries(motoric_cli PRIVATE motoric_sim motoric_train)
  target_compile_definitions(motoric_cli PRIVATE MOTORIC_HAS_SIM)
endif()
motoric_configure(motoric_cli)
motoric_expose_headers(motoric_cli cli)
target_link_libraries(motoric_cli PRIVATE motoric_controller motoric_onnx CLI11::CLI11)
set_target_properties(motoric_cli PROPERTIES OUTPUT_NAME motoric RUNTIME_OUTPUT_DIRECTORY
                                                                 ${PROJECT_BINARY_DIR})
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS
                                               MOTORIC_VERSION="${PROJECT_VERSION}")

if(TARGET motoric_mpi)
  add_dependencies(motoric_cli motoric_mpi)
  set_property(TARGET motoric_cli APPEND PROPERTY BUILD_RPATH "$ORIGIN")
endif()
