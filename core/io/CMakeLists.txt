reaxis_library(io
  SOURCES file.cc memory.cc output.cc pipe.cc source.cc spool.cc stores.cc target.cc
          transformer.cc writeback.cc
  DEPS reaxis_tensor)
