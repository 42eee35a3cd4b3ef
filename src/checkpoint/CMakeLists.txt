find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(libxxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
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
          convert/cast.cc
          convert/convert.cc
          convert/seal.cc
          convert/selection.cc
          convert/surroundings.cc
          digest.cc
          flat/record.cc
          format.cc
          graph_file.cc
          integrity/check.cc
          integrity/digests.cc
          integrity/hash.cc
          io/diagnosis.cc
          io/disk.cc
          io/draft.cc
          io/extent.cc
          io/input_file.cc
          io/presence_check.cc
          io/side_file_writer.cc
          limits.cc
          msgpack/document.cc
          msgpack/file.cc
          msgpack/index.cc
          msgpack/writer.cc
          npz.cc
          numpy/npy.cc
          numpy/npz_file.cc
          numpy/npz_writer.cc
          numpy/typestr.cc
          ocdbt/database.cc
          ocdbt/envelope.cc
          ocdbt/manifest.cc
          ocdbt/node.cc
          ocdbt/tables.cc
          ocdbt/writer.cc
          orbax/array_catalog.cc
          orbax/folder.cc
          orbax/locate.cc
          orbax/outline.cc
          orbax/side_files.cc
          orbax/step_metadata.cc
          orbax/tree_metadata.cc
          orbax/tree_reader.cc
          orbax/tree_writer.cc
          output_tree.cc
          plain_array.cc
          safetensors/file.cc
          safetensors/header.cc
          store/directory_store.cc
          store/store.cc
          tree_order.cc
          writer.cc
          zarr/chunk.cc
          zarr/fill_value.cc
          zarr/metadata.cc
          zarr/stored_array.cc
          zarr/weave.cc
          zarr/writer.cc
  PUBLIC motoric_core
  PRIVATE OpenSSL::Crypto PkgConfig::libxxhash PkgConfig::libzip PkgConfig::libzstd Threads::Threads
          ZLIB::ZLIB)
target_include_directories(motoric_checkpoint SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR})
