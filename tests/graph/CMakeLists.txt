motoric_test(graph SOURCES compile_test.cc gradient_test.cc graph_test.cc layers_gradient_test.cc layers_test.cc LINK motoric_graph THREADED)
