motoric_test(optim SOURCES optim_test.cc LINK motoric_optim THREADED)
