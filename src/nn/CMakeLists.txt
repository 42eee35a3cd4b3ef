motoric_layer(
  nn
  SOURCES attention.cc convolution.cc guidance.cc layers.cc recurrent.cc resnet.cc stored_weight.cc weights.cc
  PUBLIC motoric_checkpoint motoric_graph)
