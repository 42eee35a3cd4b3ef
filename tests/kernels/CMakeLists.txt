# The references that judge the kernels belong to the graph's primitives.
motoric_test(kernels SOURCES kernels_test.cc narrow_test.cc LINK motoric_graph)
motoric_test(team SOURCES team_test.cc LINK motoric_kernels THREADED)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  # Again on a processor that has the dot product. qemu takes the last -cpu.
  add_test(NAME kernels_dot COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu cortex-a76
                                    $<TARGET_FILE:test_kernels> --gtest_filter=*Narrow*int8)
endif()
