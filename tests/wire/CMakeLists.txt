reaxis_test(wire_test SOURCES step_messages.cc wire_test.cc DEPS reaxis_wire reaxis_test_support)
reaxis_fuzzer(request DEPS reaxis_wire)
