find_package(GTest REQUIRED)

add_subdirectory(support)

# motoric_test(<name> SOURCES <file>... LINK <target>... [THREADED])
# Defines the program test_<name>. Those marked THREADED also run under the thread sanitizer.
add_custom_target(tests)
add_custom_target(threaded_tests)
function(motoric_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "THREADED" "" "SOURCES;LINK")
  add_executable(test_${name} ${test_SOURCES})
  motoric_configure(test_${name})
  target_compile_options(test_${name} PRIVATE -O0) # Tests spend their time in the product.
  target_link_libraries(test_${name} PRIVATE ${test_LINK} motoric_support GTest::gtest_main)
  add_test(NAME ${name} COMMAND test_${name} --gtest_brief=1)
  add_dependencies(tests test_${name})
  if(test_THREADED)
    set_tests_properties(${name} PROPERTIES LABELS threaded)
    add_dependencies(threaded_tests test_${name})
  endif()
endfunction()

foreach(layer core checkpoint kernels graph models optim control robot report)
  add_subdirectory(${layer})
endforeach()
if(MOTORIC_BUILD_CLI)
  add_subdirectory(sim)
  add_subdirectory(train)
endif()
