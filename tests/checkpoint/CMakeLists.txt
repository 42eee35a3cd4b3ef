find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

motoric_test(
  checkpoint
  SOURCES audit_test.cc
          damage_test.cc
          fixtures.cc
          forge.cc
          layouts_test.cc
          limits_test.cc
          msgpack_test.cc
          npz_test.cc
          ocdbt_test.cc
          paths_test.cc
          run_folder_test.cc
          sample.cc
          writer_test.cc
          zarr_test.cc
  LINK motoric_checkpoint PkgConfig::libzstd ZLIB::ZLIB
  THREADED)

motoric_test(
  crash
  SOURCES crash_test.cc fixtures.cc forge.cc sample.cc
  LINK motoric_checkpoint PkgConfig::libzstd ZLIB::ZLIB)
foreach(call open pwrite fsync close mkdir rename renameat2 remove)
  target_link_options(test_crash PRIVATE LINKER:--wrap=${call})
endforeach()
