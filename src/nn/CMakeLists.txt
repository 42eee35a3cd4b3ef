motoric_layer(
  nn
  SOURCES layers.cc recurrent.cc weights.cc
  PUBLIC motoric_checkpoint motoric_graph)
