reaxis_library(engine_checks SOURCES engine_checks.cc
  DEPS reaxis_exec reaxis_kernels reaxis_test_support)

reaxis_test(cases_test
  SOURCES explain_test.cc extents_test.cc known_answers_test.cc origins_test.cc resize_test.cc
          runs_test.cc
  DEPS reaxis_engine_checks)
reaxis_test(chunks_test SOURCES chunks_test.cc DEPS reaxis_engine_checks)
reaxis_test(gather_test SOURCES labels_test.cc routes.cc take_test.cc DEPS reaxis_engine_checks)
reaxis_test(order_test SOURCES order_test.cc DEPS reaxis_engine_checks)
reaxis_test(sweeps_test SOURCES fold_layouts_test.cc sweeps_test.cc DEPS reaxis_engine_checks)
reaxis_test(random_chains_test SOURCES random_chains_test.cc DEPS reaxis_engine_checks)
reaxis_test(search_test SOURCES search_test.cc DEPS reaxis_engine_checks)
reaxis_test(accuracy_test SOURCES accuracy_test.cc DEPS reaxis_engine_checks)

# Once more on its own, so that CTest shows when it is skipped for want of its data.
add_test(NAME einops_patterns COMMAND cases_test --gtest_filter=Einops.*)
set_tests_properties(einops_patterns PROPERTIES SKIP_REGULAR_EXPRESSION "is not set")
