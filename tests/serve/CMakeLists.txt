add_library(raw_client STATIC raw_client.cc)
motoric_configure(raw_client)
target_include_directories(raw_client PUBLIC .)

motoric_test(serve SOURCES server_test.cc service_test.cc LINK motoric_serve raw_client THREADED)

# What tests/python/test_openpi.py compares with Pillow and SentencePiece. It lies beside the command.
add_executable(openpi_probe openpi_probe.cc)
motoric_configure(openpi_probe)
target_compile_options(openpi_probe PRIVATE -O0)
target_link_libraries(openpi_probe PRIVATE motoric_openpi)
set_target_properties(openpi_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
