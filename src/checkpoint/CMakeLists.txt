find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)
# msgpack-cxx is only headers. Its CMake package asks for Boost, which is not used here.
find_path(MSGPACK_INCLUDE_DIR msgpack/unpack.hpp REQUIRED)

motoric_layer(
  checkpoint
  SOURCES array_stream.cc
          audit/content_digest.cc
          audit/diff.cc
          audit/non_finite.cc
          audit/verify.cc
          bytes/byte_reader.cc
          bytes/crc32c.cc
          bytes/decompress.cc
          bytes/layout.cc
          checkpoint.cc
          digest.cc
          io/diagnosis.cc
          io/extent.cc
          io/input_file.cc
          io/presence_check.cc
          limits.cc
          msgpack/document.cc
          msgpack/file.cc
          msgpack/index.cc
          npz.cc
          numpy/npy.cc
          numpy/typestr.cc
          ocdbt/database.cc
          ocdbt/envelope.cc
          ocdbt/manifest.cc
          ocdbt/node.cc
          ocdbt/tables.cc
          orbax/array_catalog.cc
          orbax/folder.cc
          orbax/locate.cc
          orbax/outline.cc
          orbax/side_files.cc
          orbax/tree_metadata.cc
          orbax/tree_reader.cc
          safetensors/header.cc
          store/directory_store.cc
          store/store.cc
          zarr/chunk.cc
          zarr/fill_value.cc
          zarr/metadata.cc
          zarr/stored_array.cc
  PUBLIC motoric_core
  PRIVATE OpenSSL::Crypto PkgConfig::libzip PkgConfig::libzstd ZLIB::ZLIB)
target_include_directories(motoric_checkpoint SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR})
