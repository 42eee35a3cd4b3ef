motoric_layer(support SOURCES numbers.cc small_families.cc support.cc tree_file.cc PUBLIC motoric_core GTest::gtest)
target_compile_definitions(motoric_support PRIVATE MOTORIC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# A library of its own, since it replaces malloc in whatever program links it.
add_library(motoric_watch STATIC watch.cc)
motoric_configure(motoric_watch)
motoric_expose_headers(motoric_watch support)
