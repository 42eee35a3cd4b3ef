add_subdirectory(report)

motoric_layer(
  train
  SOURCES descent.cc
          episodes.cc
          footprint.cc
          lanes.cc
          learners.cc
          recipe.cc
          run_folder.cc
          task_source.cc
          train.cc
          cluster/join.cc
          distill/adapt.cc
          distill/driver.cc
          distill/learner.cc
          distill/measurements.cc
          distill/networks.cc
          distill/ring_buffer.cc
          distill/student.cc
          distill/student_step.cc
          distill/teacher.cc
          pi05/architecture.cc
          pi05/batches.cc
          pi05/collect.cc
          pi05/hidden_cache.cc
          pi05/learner.cc
          pi05/loss.cc
          pi05/network.cc
          pi05/stages.cc
          pi05/start.cc
          pi05/step.cc
          ppo/deal.cc
          ppo/learner.cc
          ppo/moments.cc
          ppo/objective.cc
          ppo/ppo.cc
          ppo/rollout.cc
          ppo/brax/algorithm.cc
          ppo/brax/loss.cc
          ppo/brax/networks.cc
          ppo/brax/normaliser.cc
          ppo/brax/settings.cc
          ppo/musclemimic/algorithm.cc
          ppo/musclemimic/budget.cc
          ppo/musclemimic/loss.cc
          ppo/musclemimic/networks.cc
          ppo/musclemimic/settings.cc
          world_model/augment.cc
          world_model/architecture.cc
          world_model/config.cc
          world_model/flight_logs.cc
          world_model/learner.cc
          world_model/loss.cc
          world_model/network.cc
          world_model/options.cc
          world_model/step.cc
          world_model/windows.cc
          world_model/collect.cc
          world_model/collect_task.cc
          world_model/expert.cc
          world_model/trunk.cc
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
