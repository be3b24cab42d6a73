reaxis_library(io SOURCES file.cc memory.cc DEPS reaxis_tensor)
