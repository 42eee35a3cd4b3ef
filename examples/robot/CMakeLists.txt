# Builds within motoric's tree, or by itself against an installed motoric.
cmake_minimum_required(VERSION 3.22)
project(motoric_example C)

if(PROJECT_IS_TOP_LEVEL)
  list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/../../cmake)
  find_package(motoric REQUIRED)
  find_package(MuJoCo 3.12)
endif()
find_package(Threads REQUIRED)
add_compile_options(-Wall -Wextra)

add_executable(robot robot.c)
target_link_libraries(robot PRIVATE motoric::motoric Threads::Threads)

if(MuJoCo_FOUND)
  add_executable(hardware hardware.c)
  target_link_libraries(hardware PRIVATE mujoco::mujoco m)
endif()
