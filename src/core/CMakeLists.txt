find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

motoric_layer(
  core
  SOURCES array.cc dtype.cc error.cc file.cc json.cc random.cc settings.cc text.cc tree.cc
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
target_include_directories(motoric_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
