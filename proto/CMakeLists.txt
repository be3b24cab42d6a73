# reaxis_messages(NAME ROOT FILE) makes the library reaxis_NAME from ROOT/FILE.proto. Both ends
# frame their calls themselves, so gRPC's generated stubs are not needed.
function(reaxis_messages name root file)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${folder}/${file}.pb.cc ${folder}/${file}.pb.h
    COMMAND protobuf::protoc -I ${root} --cpp_out ${folder} ${root}/${file}.proto
    DEPENDS ${root}/${file}.proto)
  add_library(reaxis_${name} STATIC ${folder}/${file}.pb.cc)
  target_include_directories(reaxis_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(reaxis_${name} PUBLIC protobuf::libprotobuf)
endfunction()

reaxis_messages(proto ${CMAKE_CURRENT_SOURCE_DIR} reaxis/v1/tensor_service)
