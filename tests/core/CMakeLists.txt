motoric_test(core SOURCES core_test.cc LINK motoric_core)
