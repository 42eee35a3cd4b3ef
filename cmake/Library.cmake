# motoric::motoric, the library that a robot links. It is shared and exports the public interface
# alone, so its users need none of our dependencies' headers.

# The layers that define that interface are linked whole.
add_library(motoric_library SHARED $<TARGET_OBJECTS:motoric_control> $<TARGET_OBJECTS:motoric_chunks>
                                   $<TARGET_OBJECTS:motoric_controller>)
add_library(motoric::motoric ALIAS motoric_library)
motoric_configure(motoric_library)
target_link_libraries(motoric_library PRIVATE motoric_controller)
target_include_directories(motoric_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Symbols are bound at load time, and not by the first step that calls them.
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(motoric_library PRIVATE LINKER:-z,now LINKER:--version-script=${exports}
                    LINKER:--gc-sections)
set_target_properties(
  motoric_library
  PROPERTIES OUTPUT_NAME motoric
             EXPORT_NAME motoric
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}
             LINK_DEPENDS ${exports})
