find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

reaxis_messages(health_proto ${CMAKE_CURRENT_SOURCE_DIR} grpc/health/v1/health)

reaxis_library(server
  SOURCES admission.cc budget.cc caller.cc config.cc credentials.cc call_limiter.cc log.cc metrics.cc
          job_runner.cc sockets.cc tls_files.cc transfer.cc transport.cc watchdog.cc
  DEPS reaxis_exec reaxis_wire
  PRIVATE_DEPS reaxis_health_proto absl::time CLI11::CLI11 gRPC::grpc++_reflection OpenSSL::SSL
               prometheus-cpp::pull spdlog::spdlog)
# It runs once, and CLI11's templates take twice as long to compile with the optimiser.
set_source_files_properties(config.cc PROPERTIES COMPILE_OPTIONS -O0)

reaxis_program(reaxis-server SOURCES main.cc DEPS reaxis_server absl::synchronization)
