motoric_layer(
  chunks
  SOURCES entry_source.cc sources.cc
  PUBLIC motoric_control)
if(TARGET motoric_openpi)
  target_sources(motoric_chunks PRIVATE openpi_source.cc remote_source.cc)
  target_link_libraries(motoric_chunks PRIVATE motoric_openpi motoric_wire)
  target_compile_definitions(motoric_chunks PRIVATE MOTORIC_HAS_OPENPI)
  motoric_unite_folders(motoric_chunks)
endif()
