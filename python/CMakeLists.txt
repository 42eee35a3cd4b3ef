# The module motoric._core. In a wheel it goes with the command; otherwise build/python is a folder
# to put on PYTHONPATH.

if(NOT SKBUILD AND NOT Python_EXECUTABLE)
  set(cache "$ENV{XDG_CACHE_HOME}")
  if(NOT cache)
    set(cache "$ENV{HOME}/.cache")
  endif()
  if(EXISTS "${cache}/motoric/venv-judges/bin/python") # which `make test` makes
    set(Python_EXECUTABLE "${cache}/motoric/venv-judges/bin/python")
  endif()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(motoric_python NOMINSIZE NB_SUPPRESS_WARNINGS core/module.cc core/policies.cc
                    core/trees.cc)
motoric_configure(motoric_python)
target_include_directories(motoric_python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/core)
target_link_libraries(motoric_python PRIVATE motoric_control)
target_link_options(motoric_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(motoric_python PRIVATE MOTORIC_VERSION="${PROJECT_VERSION}")
set(package ${CMAKE_CURRENT_BINARY_DIR}/motoric)
set_target_properties(motoric_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS motoric_python DESTINATION motoric)
  install(TARGETS motoric_cli DESTINATION motoric/bin)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION motoric PATTERN __pycache__ EXCLUDE)
  if(MuJoCo_LIBRARY)
    install(FILES ${MuJoCo_LIBRARY} DESTINATION motoric/bin)
    install(FILES ${MuJoCo_LICENSES} DESTINATION motoric/bin/mujoco-licenses)
  endif()
  set_target_properties(motoric_cli PROPERTIES INSTALL_RPATH "$ORIGIN")
else()
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/motoric motoric/*)
  list(REMOVE_ITEM sources __pycache__)
  file(MAKE_DIRECTORY ${package})
  foreach(source IN LISTS sources)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/motoric/${source} ${package}/${source} SYMBOLIC)
  endforeach()
endif()
