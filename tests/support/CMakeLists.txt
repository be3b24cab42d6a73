reaxis_library(test_support
  SOURCES
    checked_run.cc expected.cc random.cc random_chain.cc reference.cc reference_folds.cc
    reference_layout.cc values.cc
  DEPS reaxis_ops)
