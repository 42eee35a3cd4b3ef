find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

motoric_layer(
  onnx
  SOURCES expand.cc export.cc messages.cc translator.cc
  PUBLIC motoric_models)
target_include_directories(motoric_onnx SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
