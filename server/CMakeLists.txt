find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

reaxis_messages(health_proto ${CMAKE_CURRENT_SOURCE_DIR} grpc/health/v1/health)
reaxis_messages(kserve_proto ${CMAKE_CURRENT_SOURCE_DIR} inference/grpc_service)
reaxis_messages(reflection_proto ${CMAKE_CURRENT_SOURCE_DIR} grpc/reflection/v1/reflection)

reaxis_library(server
  SOURCES caller.cc config.cc early_upload.cc job_planner.cc job_runner.cc log.cc metrics.cc
          pipelines.cc record.cc sockets.cc tensor_service.cc token.cc transfer.cc
          kserve/messages.cc kserve/service.cc kserve/stores.cc
          limits/admission.cc limits/budget.cc limits/call_limiter.cc limits/message_room.cc
          limits/watchdog.cc
          transport/arrival_gate.cc transport/grpc_stream.cc transport/health.cc
          transport/oversize_guard.cc transport/received_bytes.cc transport/reflection.cc
          transport/tls_files.cc transport/transport.cc
  DEPS reaxis_exec reaxis_pipelines reaxis_wire reaxis_kserve_proto
  PRIVATE_DEPS reaxis_health_proto reaxis_reflection_proto absl::time CLI11::CLI11 OpenSSL::SSL
               prometheus-cpp::pull spdlog::spdlog)
# It runs once, and CLI11's templates take twice as long to compile with the optimiser.
set_source_files_properties(config.cc PROPERTIES COMPILE_OPTIONS -O0)

reaxis_program(reaxis-server SOURCES main.cc DEPS reaxis_server absl::synchronization)
