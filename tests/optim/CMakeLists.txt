motoric_test(optim SOURCES newton_schulz_test.cc optim_test.cc LINK motoric_optim THREADED)
