cmake_minimum_required(VERSION 3.25)
project(
  motoric
  VERSION 0.1.0
  DESCRIPTION "Runs robot policies trained in JAX, in real time and without Python"
  LANGUAGES C CXX)

option(MOTORIC_BUILD_CLI "Build the motoric command, which needs MuJoCo" ${PROJECT_IS_TOP_LEVEL})
option(MOTORIC_BUILD_OPENPI "Let the library schedule π0.5 and servers, as the command always can" OFF)
option(MOTORIC_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(MOTORIC_BUILD_FUZZERS "Build the fuzzers, as the preset `fuzz` does" OFF)
set(MOTORIC_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(Layers)

# Each layer may use only those above it.
add_subdirectory(src/core)
add_subdirectory(src/checkpoint)
add_subdirectory(src/kernels)
add_subdirectory(src/graph)
add_subdirectory(src/nn)
add_subdirectory(src/models)
add_subdirectory(src/optim)
add_subdirectory(src/control)
add_subdirectory(src/robot)
if(MOTORIC_BUILD_OPENPI OR MOTORIC_BUILD_CLI OR MOTORIC_BUILD_TESTS OR MOTORIC_BUILD_FUZZERS)
  add_subdirectory(src/wire)
  add_subdirectory(src/openpi)
endif()
add_subdirectory(src/chunks)
if(MOTORIC_BUILD_CLI OR MOTORIC_BUILD_TESTS OR MOTORIC_BUILD_FUZZERS)
  add_subdirectory(src/serve)
endif()
if(MOTORIC_BUILD_CLI)
  find_package(MuJoCo 3.12 REQUIRED)
  add_subdirectory(src/data)
  add_subdirectory(src/sim)
  add_subdirectory(src/train)
  add_subdirectory(src/cli)
endif()

include(Package)

if(MOTORIC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
if(MOTORIC_BUILD_TESTS OR MOTORIC_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
