find_package(Boost 1.74 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)

motoric_layer(
  serve
  SOURCES admission.cc
          dispatcher.cc
          entry_service.cc
          metrics.cc
          openpi_request.cc
          openpi_service.cc
          service.cc
          net/connection.cc
          net/server.cc
  PUBLIC motoric_control motoric_wire
  PRIVATE motoric_chunks motoric_openpi Boost::headers OpenSSL::Crypto Threads::Threads)
