motoric_test(control SOURCES adapter_test.cc runner_test.cc LINK motoric_control THREADED)
# Through the shared library, as a robot would link it.
motoric_test(real_time SOURCES real_time_test.cc LINK motoric::motoric motoric_watch)
