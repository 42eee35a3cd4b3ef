add_library(fuzz_targets STATIC bundle.cc targets.cc)
motoric_configure(fuzz_targets)
target_link_libraries(fuzz_targets PUBLIC motoric_serve motoric_openpi motoric_onnx)

# It is compiled with the tests too, so that it is linted.
add_library(fuzz_entry OBJECT entry.cc)
motoric_configure(fuzz_entry)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)

if(MOTORIC_BUILD_TESTS)
  find_package(GTest REQUIRED)
  motoric_test(fuzz_seeds SOURCES replay_test.cc LINK fuzz_targets)
endif()

if(MOTORIC_BUILD_FUZZERS)
  add_custom_target(fuzzers)
  foreach(name ocdbt zarr msgpack numpy metadata folder request graph)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_entry)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=${MOTORIC_SANITIZE},fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endif()
