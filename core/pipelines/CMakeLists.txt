reaxis_library(pipelines SOURCES folder.cc DEPS reaxis_io reaxis_ops)
