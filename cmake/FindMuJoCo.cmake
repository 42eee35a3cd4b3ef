# Finds MuJoCo and defines the target mujoco::mujoco. It tries, in this order:
#   1. an installed CMake package;
#   2. the `mujoco` folder of the Python wheel, or the folder above it, given as MUJOCO_DIR (a CMake
#      or an environment variable);
#   3. the wheel that `make` unpacks into the user's cache;
#   4. in a build by pip, the wheel that it has installed for the build.
# For a wheel it also sets MuJoCo_LIBRARY and MuJoCo_LICENSES, the files to install with a program.

include(FindPackageHandleStandardArgs)

set(mujoco_wheel_version 3.12.0)

find_package(mujoco ${MuJoCo_FIND_VERSION} CONFIG QUIET)
if(mujoco_FOUND)
  set(MuJoCo_VERSION ${mujoco_VERSION})
  find_package_handle_standard_args(MuJoCo REQUIRED_VARS mujoco_DIR VERSION_VAR MuJoCo_VERSION)
  return()
endif()

if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(mujoco_wheel "$ENV{XDG_CACHE_HOME}/motoric/mujoco-${mujoco_wheel_version}")
else()
  set(mujoco_wheel "$ENV{HOME}/.cache/motoric/mujoco-${mujoco_wheel_version}")
endif()
set(MUJOCO_DIR "$ENV{MUJOCO_DIR}" CACHE PATH "The folder of MuJoCo's Python wheel")
if(MUJOCO_DIR)
  set(mujoco_folder "${MUJOCO_DIR}")
elseif(SKBUILD AND NOT EXISTS "${mujoco_wheel}")
  find_path(mujoco_folder mujoco/include/mujoco/mujoco.h NO_CMAKE_SYSTEM_PATH)
else()
  set(mujoco_folder "${mujoco_wheel}")
endif()
if(EXISTS "${mujoco_folder}/mujoco/include")
  string(APPEND mujoco_folder /mujoco)
endif()

# The wheel has no libmujoco.so, only the file with the version in its name.
file(GLOB MuJoCo_LIBRARY "${mujoco_folder}/libmujoco.so.*")
if(MuJoCo_LIBRARY)
  list(GET MuJoCo_LIBRARY -1 MuJoCo_LIBRARY)
  string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+$" MuJoCo_VERSION "${MuJoCo_LIBRARY}")
endif()
if(EXISTS "${mujoco_folder}/include/mujoco/mujoco.h")
  set(MuJoCo_INCLUDE_DIR "${mujoco_folder}/include")
endif()

file(GLOB MuJoCo_LICENSES "${mujoco_folder}/../mujoco-${MuJoCo_VERSION}.dist-info/LICENSE*"
     "${mujoco_folder}/../mujoco-${MuJoCo_VERSION}.dist-info/licenses/LICENSE*")

string(
  CONCAT mujoco_cure
         "Looked in ${mujoco_folder}. Run `make`, or `pip install --no-deps --target "
         "${mujoco_wheel} mujoco==${mujoco_wheel_version}`, or set MUJOCO_DIR to such a folder. "
         "The library alone builds without MuJoCo: -DMOTORIC_BUILD_CLI=OFF.")
find_package_handle_standard_args(
  MuJoCo
  REQUIRED_VARS MuJoCo_LIBRARY MuJoCo_INCLUDE_DIR
  VERSION_VAR MuJoCo_VERSION
  REASON_FAILURE_MESSAGE "${mujoco_cure}")

if(MuJoCo_FOUND AND NOT TARGET mujoco::mujoco)
  add_library(mujoco::mujoco SHARED IMPORTED)
  set_target_properties(
    mujoco::mujoco PROPERTIES IMPORTED_LOCATION "${MuJoCo_LIBRARY}"
                              INTERFACE_INCLUDE_DIRECTORIES "${MuJoCo_INCLUDE_DIR}")
endif()
