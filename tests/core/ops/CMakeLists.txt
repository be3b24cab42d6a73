reaxis_test(ops_test
  SOURCES chain_text_test.cc expression_test.cc program_test.cc resolve_test.cc suggestions_test.cc
  DEPS reaxis_test_support)
reaxis_fuzzer(pattern DEPS reaxis_ops)
reaxis_fuzzer(chain DEPS reaxis_plan)
