reaxis_library(tensor SOURCES buffer.cc dtype.cc shape.cc DEPS reaxis_base)
