find_package(PkgConfig REQUIRED)
pkg_check_modules(sentencepiece REQUIRED IMPORTED_TARGET sentencepiece)

motoric_layer(
  openpi
  SOURCES next_chunk.cc pipeline.cc resize.cc rounds.cc statistics.cc surroundings.cc tokenizer.cc
  PUBLIC motoric_control
  PRIVATE PkgConfig::sentencepiece)
