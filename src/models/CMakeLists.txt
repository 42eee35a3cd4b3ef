file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cc)
motoric_layer(models SOURCES ${sources} PUBLIC motoric_nn)
