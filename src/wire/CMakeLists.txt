find_package(Boost 1.74 REQUIRED)
find_package(Threads REQUIRED)

motoric_layer(
  wire
  SOURCES api_key.cc fields.cc message.cc net/client.cc
  PUBLIC motoric_checkpoint
  PRIVATE Boost::headers Threads::Threads)
target_include_directories(motoric_wire SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR})
