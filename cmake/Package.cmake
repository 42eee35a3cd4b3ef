# motoric::motoric, the library that a robot links, and what `cmake --install` installs. The library
# is shared and exports the public interface alone, so its users need none of our dependencies' headers.

# The layers' objects are linked directly, since --exclude-libs hides all that comes from an archive.
add_library(motoric_library SHARED $<TARGET_OBJECTS:motoric_control> $<TARGET_OBJECTS:motoric_chunks>)
add_library(motoric::motoric ALIAS motoric_library)
motoric_configure(motoric_library)
target_link_libraries(motoric_library PRIVATE motoric_chunks)
target_include_directories(motoric_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Symbols are bound at load time, and not by the first step that calls them.
target_link_options(motoric_library PRIVATE LINKER:-z,now LINKER:--exclude-libs,ALL)
set_target_properties(
  motoric_library
  PROPERTIES OUTPUT_NAME motoric
             EXPORT_NAME motoric
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(motoricConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/motoric)

install(TARGETS motoric_library EXPORT motoric)
install(DIRECTORY include/motoric TYPE INCLUDE)
install(EXPORT motoric NAMESPACE motoric:: FILE motoricConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/motoricConfigVersion.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
if(MOTORIC_BUILD_CLI)
  install(TARGETS motoric_cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET motoric_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}/motoric")
  if(MuJoCo_LIBRARY)
    # A wheel lies in a cache or a virtual environment, which may be deleted. So the command gets a
    # copy, and finds it from wherever the prefix is moved to.
    install(FILES ${MuJoCo_LIBRARY} DESTINATION ${CMAKE_INSTALL_LIBDIR}/motoric)
    install(FILES ${MuJoCo_LICENSES} DESTINATION ${CMAKE_INSTALL_LIBDIR}/motoric/mujoco-licenses)
  else()
    # An installed package stays where it is, which may be outside the system's folders.
    set_target_properties(motoric_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endif()
