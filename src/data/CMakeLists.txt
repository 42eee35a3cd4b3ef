# Debian's shared HDF5 brings curl and thirty more libraries, which every command would load.
option(HDF5_USE_STATIC_LIBRARIES "Link HDF5's static library, where there is one" ON)
if(MOTORIC_WITH_HDF5)
  find_package(HDF5 1.10 REQUIRED COMPONENTS C)
  set(hdf5_source hdf5.cc)
else()
  set(hdf5_source hdf5_absent.cc)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(libturbojpeg REQUIRED IMPORTED_TARGET libturbojpeg)

motoric_layer(
  data
  SOURCES data_set.cc
          demonstrations.cc
          episode_reader.cc
          episode_writer.cc
          ${hdf5_source}
          jpeg.cc
          process.cc
          system.cc
  PUBLIC motoric_core
  PRIVATE motoric_checkpoint ${HDF5_C_LIBRARIES} PkgConfig::libturbojpeg)
target_include_directories(motoric_data SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_options(motoric_data INTERFACE LINKER:--as-needed)

if(MOTORIC_BUILD_TESTS)
  # So that it is compiled and linted with the rest.
  add_library(motoric_without_hdf5 OBJECT hdf5_absent.cc)
  motoric_configure(motoric_without_hdf5)
  target_link_libraries(motoric_without_hdf5 PRIVATE motoric_data)
endif()
