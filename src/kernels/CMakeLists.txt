find_package(hwy 1.0.3 REQUIRED)
find_package(Threads REQUIRED)

motoric_layer(
  kernels
  SOURCES attention.cc
          formula.cc
          image.cc
          isa.cc
          matmul.cc
          memory.cc
          narrowing.cc
          outer_products.cc
          packing.cc
          signal_winograd.cc
          strassen.cc
          strided.cc
          taps.cc
          team.cc
          top_k.cc
          transpose.cc
          winograd.cc
  PUBLIC motoric_core
  PRIVATE Threads::Threads)

# Highway's headers alone: its library calibrates a timer when loaded, which takes milliseconds.
target_include_directories(motoric_kernels SYSTEM
                           PRIVATE $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(isa.cc PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_source_files_properties(packing.cc strided.cc PROPERTIES COMPILE_OPTIONS -O3) # vectorises them
