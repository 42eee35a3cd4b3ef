motoric_test(controller SOURCES controller_test.cc replay_test.cc LINK motoric_controller)
# Through the shared library, as a robot would link it.
motoric_test(swap SOURCES loop_test.cc swap_test.cc LINK motoric::motoric THREADED)
motoric_test(controller_real_time SOURCES real_time_test.cc LINK motoric::motoric motoric_watch)
target_compile_definitions(test_swap PRIVATE MOTORIC_SANITIZE="${MOTORIC_SANITIZE}")
