# The references that judge the kernels belong to the graph's primitives.
motoric_test(kernels SOURCES kernels_test.cc LINK motoric_graph)
motoric_test(team SOURCES team_test.cc LINK motoric_kernels THREADED)
