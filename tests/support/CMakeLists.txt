file(GLOB steps CONFIGURE_DEPENDS steps/*.cc)
reaxis_library(test_support
  SOURCES
    checked_run.cc drawer.cc element_functions.cc expected.cc pattern_axes.cc random.cc
    random_chain.cc reference.cc tensors.cc values.cc ${steps}
  DEPS reaxis_ops)
