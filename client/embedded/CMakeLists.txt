reaxis_library(embedded
  SOURCES idle_trimmer.cc job.cc memory_gate.cc runtime.cc
  DEPS reaxis_exec reaxis_pipelines)
# Only the modules of Python and Node need it.
set_target_properties(reaxis_embedded PROPERTIES EXCLUDE_FROM_ALL ON)
