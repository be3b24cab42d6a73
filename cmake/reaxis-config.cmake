# find_package(reaxis) gives reaxis::core, and reaxis::client and reaxis::client_only too where gRPC
# is installed. COMPONENTS client insists on those, and COMPONENTS core does not look for gRPC.

include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
find_dependency(hwy CONFIG)
find_dependency(JPEG)
find_dependency(PNG)
find_dependency(TBB CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/reaxis-core.cmake)

if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/reaxis-client.cmake
   AND (NOT reaxis_FIND_COMPONENTS OR reaxis_FIND_COMPONENTS MATCHES "client"))
  find_package(gRPC CONFIG QUIET)
  if(gRPC_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/reaxis-client.cmake)
  endif()
endif()

foreach(reaxis_component IN LISTS reaxis_FIND_COMPONENTS)
  if(TARGET reaxis::${reaxis_component})
    set(reaxis_${reaxis_component}_FOUND TRUE)
  elseif(reaxis_FIND_REQUIRED_${reaxis_component})
    set(reaxis_FOUND FALSE)
    string(CONCAT reaxis_NOT_FOUND_MESSAGE
      "There is no reaxis::${reaxis_component}. The components are core, client and client_only. "
      "The client needs gRPC's CMake package, and a reaxis that was built with REAXIS_BUILD_SERVICE.")
  endif()
endforeach()
unset(reaxis_component)
