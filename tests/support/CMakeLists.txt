motoric_layer(support SOURCES numbers.cc support.cc tree_file.cc PUBLIC motoric_core GTest::gtest)
target_compile_definitions(motoric_support PRIVATE MOTORIC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
