reaxis_library(io
  SOURCES byte_writer.cc chunked.cc file.cc file_or_pipe.cc memory.cc npy_header.cc output.cc
          output_names.cc folder_sync.cc output_tree.cc
          pipe.cc spool.cc stores.cc transformer.cc writeback.cc
  DEPS reaxis_tensor)
