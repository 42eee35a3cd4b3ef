motoric_test(models SOURCES models_test.cc LINK motoric_control)
