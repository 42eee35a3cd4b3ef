# What `cmake --install` installs, and what CPack packs. All of it may be moved to another prefix.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(motoricConfigVersion.cmake COMPATIBILITY SameMajorVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/motoric)
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
configure_file(${CMAKE_CURRENT_LIST_DIR}/motoric.pc.in motoric.pc @ONLY)

install(TARGETS motoric_library EXPORT motoric)
install(DIRECTORY include/motoric TYPE INCLUDE)
install(EXPORT motoric NAMESPACE motoric:: FILE motoricConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/motoricConfigVersion.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/motoric.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/motoric)
if(MOTORIC_SYSROOT)
  # Those of the libraries that are linked in.
  install(DIRECTORY ${MOTORIC_SYSROOT}/licenses DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/motoric)
endif()

if(MOTORIC_BUILD_CLI)
  install(TARGETS motoric_cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET motoric_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}/motoric")

  add_custom_command(
    OUTPUT motoric.1.gz completions/motoric
    COMMAND ${CMAKE_COMMAND} -E make_directory completions
    COMMAND motoric_cli --completion > completions/motoric
    COMMAND motoric_cli --man-page > motoric.1
    COMMAND gzip --force --no-name --best motoric.1
    DEPENDS motoric_cli)
  add_custom_target(motoric_help_files ALL DEPENDS motoric.1.gz completions/motoric)
  install(FILES ${PROJECT_BINARY_DIR}/motoric.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/completions/motoric
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

  # Side by side, as the manual's links expect them.
  install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/motoric)
  install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/motoric
          PATTERN __pycache__ EXCLUDE)
  install(FILES cmake/FindMuJoCo.cmake DESTINATION ${CMAKE_INSTALL_DATADIR}/motoric/cmake)
endif()

if(MOTORIC_BUILD_SIM AND MuJoCo_LIBRARY)
  # A wheel lies in a cache or a virtual environment, which may be deleted. So the command gets a
  # copy.
  install(FILES ${MuJoCo_LIBRARY} DESTINATION ${CMAKE_INSTALL_LIBDIR}/motoric)
  install(FILES ${MuJoCo_LICENSES} DESTINATION ${CMAKE_INSTALL_LIBDIR}/motoric/mujoco-licenses)
elseif(MOTORIC_BUILD_SIM)
  # An installed package stays where it is, which may be outside the system's folders.
  set_target_properties(motoric_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_SOURCE_DIR}/build/package)
  set(CPACK_PACKAGE_FILE_NAME motoric-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The motoric authors")
  set(CPACK_PACKAGE_DESCRIPTION
      "A library and a command that open an Orbax checkpoint as it is, run it in a
real-time loop, try it in MuJoCo, serve it and train it further.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  # The MPI module is a component of its own, and is left out: a cluster needs one for its own MPI.
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} motoric Unspecified /)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libosmesa6, libglfw3")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS ffmpeg)
  include(CPack)
endif()
