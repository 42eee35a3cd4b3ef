find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
# Version 0.8 renamed the target.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

motoric_layer(
  core
  SOURCES array.cc dtype.cc error.cc file.cc interrupt.cc json.cc machine.cc progress.cc random.cc
          settings.cc text.cc tree.cc yaml.cc
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE yaml-cpp::yaml-cpp)
target_include_directories(motoric_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
