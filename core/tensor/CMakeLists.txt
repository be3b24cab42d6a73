reaxis_library(tensor
  SOURCES box.cc buffer.cc dtype.cc element_op.cc loops.cc ordering.cc resampling.cc shape.cc
  DEPS reaxis_base)
