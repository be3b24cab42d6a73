reaxis_program(reaxis-wire-bench SOURCES wire.cc bare_socket.cc grpc_echo.cc search.cc
  DEPS reaxis::client reaxis_wire reaxis_test_process)
reaxis_program(reaxis-load-bench SOURCES crowd.cc kserve_caller.cc load.cc
  DEPS reaxis::client reaxis_kserve_proto reaxis_wire reaxis_test_process)
