reaxis_test(client_test SOURCES client_test.cc
  DEPS reaxis::client reaxis_wire reaxis_test_process reaxis_test_support)
add_dependencies(client_test reaxis-server)
