add_subdirectory(report)

file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "^(report/|cluster/mpi)")
motoric_layer(
  train
  SOURCES ${sources}
  PUBLIC motoric_openpi motoric_optim motoric_report motoric_sim
  PRIVATE ${CMAKE_DL_LIBS})

set_property(SOURCE cluster/join.cc cluster/mpi.cc
             PROPERTY COMPILE_DEFINITIONS MOTORIC_VERSION="${PROJECT_VERSION}")

# Built if MPI is there, and loaded only under mpirun.
set(MPI_CXX_SKIP_MPICXX ON)
if(NOT SKBUILD)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND)
  add_library(motoric_mpi MODULE cluster/mpi.cc)
  motoric_configure(motoric_mpi)
  target_include_directories(motoric_mpi PRIVATE ${PROJECT_BINARY_DIR}/layers/train)
  target_link_libraries(motoric_mpi PRIVATE motoric_optim MPI::MPI_CXX)
  set_target_properties(motoric_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                               INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS motoric_mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/motoric COMPONENT mpi)
endif()
