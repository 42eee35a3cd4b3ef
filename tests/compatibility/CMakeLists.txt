foreach(language c cc)
  add_executable(compatibility_v1_${language} v1.${language})
  target_compile_options(compatibility_v1_${language} PRIVATE -O0 -Wall -Wextra -Wpedantic
                                                              -Wno-missing-field-initializers)
  target_link_libraries(compatibility_v1_${language} PRIVATE motoric::motoric)
endforeach()
set_target_properties(compatibility_v1_c PROPERTIES C_STANDARD 99)
