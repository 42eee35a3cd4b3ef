find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

motoric_layer(
  flight
  SOURCES log_reader.cc manifest.cc mcap_reader.cc mcap_writer.cc recorder.cc status_words.cc
  PUBLIC motoric_checkpoint motoric_robot
  PRIVATE PkgConfig::libzstd Threads::Threads ZLIB::ZLIB)
