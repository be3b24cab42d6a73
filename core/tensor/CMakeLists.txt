reaxis_library(tensor SOURCES box.cc buffer.cc dtype.cc loops.cc shape.cc DEPS reaxis_base)
