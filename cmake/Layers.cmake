# Compiles the sources of each folder of `target` as one unit, since most of a compiler's time, and
# of clang-tidy's, goes on the headers that they share.
function(motoric_unite_folders target)
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  if(count LESS 2)
    return()
  endif()
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}/${folder}" unit)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # A unit names its sources by absolute path, which would keep clones from sharing ccache.
  target_compile_options(${target} PRIVATE -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
  # GCC takes an included source for a header, whose classes could differ from unit to unit.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# Compiler settings for everything that this project builds.
function(motoric_configure target)
  motoric_unite_folders(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                                           -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # It sees overlaps in std::string wherever that is inlined: GCC's bug 105329.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  # A project that fetches this one and names no build type would get a policy ten times slower.
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    target_compile_options(${target} BEFORE PRIVATE -O2 -DNDEBUG)
  endif()
  set_target_properties(
    ${target}
    PROPERTIES CXX_EXTENSIONS OFF
               CXX_VISIBILITY_PRESET hidden
               VISIBILITY_INLINES_HIDDEN ON
               POSITION_INDEPENDENT_CODE ON)
  if(MOTORIC_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${MOTORIC_SANITIZE}
                                             -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${MOTORIC_SANITIZE})
  endif()
endfunction()

# Lets `target`, and whatever links it, include the current folder's headers as "<name>/file.h".
# src/ itself is on no include path, so including a layer that is not linked fails to compile.
function(motoric_expose_headers target name)
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# motoric_layer(<name> SOURCES <file>... [PUBLIC <target>...] [PRIVATE <target>...])
# Defines the static library motoric_<name> from the current folder.
function(motoric_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(motoric_${name} STATIC ${layer_SOURCES})
  motoric_configure(motoric_${name})
  motoric_expose_headers(motoric_${name} ${name})
  target_link_libraries(motoric_${name} PUBLIC ${layer_PUBLIC} PRIVATE ${layer_PRIVATE})
endfunction()
