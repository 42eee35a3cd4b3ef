find_package(Threads REQUIRED)

add_executable(limits limits.cc)
motoric_configure(limits)
target_link_libraries(limits PRIVATE motoric_kernels Threads::Threads)
# It measures the machine that it is built on, with the widest vectors that the compiler finds there.
target_compile_options(limits PRIVATE -O2 -march=native -ffp-contract=fast)

add_executable(checkpoint_io checkpoint_io.cc)
motoric_configure(checkpoint_io)
target_link_libraries(checkpoint_io PRIVATE motoric_checkpoint)

add_executable(training_step training_step.cc)
motoric_configure(training_step)
target_link_libraries(training_step PRIVATE motoric_train)

add_executable(request_rate request_rate.cc)
motoric_configure(request_rate)
target_link_libraries(request_rate PRIVATE motoric_core raw_client)

if(MOTORIC_BUILD_CLI)
  add_executable(muscle_environment muscle_environment.cc)
  motoric_configure(muscle_environment)
  target_link_libraries(muscle_environment PRIVATE motoric_sim)
endif()
