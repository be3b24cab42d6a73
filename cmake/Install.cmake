# What `cmake --install` and CPack deliver: the components `programs` and `development`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/reaxis)

# Installs the headers, and exports reaxis::NAME with the libraries that it needs to link.
function(reaxis_export name headers)
  install(TARGETS ${ARGN} EXPORT reaxis-${name}
          ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/reaxis COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT reaxis-${name} NAMESPACE reaxis:: DESTINATION ${package_dir} COMPONENT development)
  install(DIRECTORY ${headers}/ TYPE INCLUDE COMPONENT development)
endfunction()

set_target_properties(reaxis_exec PROPERTIES EXPORT_NAME core)
reaxis_export(core core/include
  reaxis_base reaxis_tensor reaxis_ops reaxis_images reaxis_plan reaxis_kernels reaxis_io
  reaxis_exec)

if(REAXIS_BUILD_SERVICE)
  set_target_properties(reaxis_client PROPERTIES EXPORT_NAME client_only)
  set_target_properties(reaxis_client_and_core PROPERTIES EXPORT_NAME client)
  reaxis_export(client client/cpp/include
    reaxis_proto reaxis_wire reaxis_client reaxis_client_and_core)
  install(TARGETS reaxis reaxis-server COMPONENT programs)
  if(TARGET reaxis-hdf5)
    install(TARGETS reaxis-hdf5 COMPONENT programs)
  endif()
  install(DIRECTORY proto/reaxis DESTINATION ${CMAKE_INSTALL_DATADIR}/reaxis/proto
          COMPONENT programs)
endif()

write_basic_package_version_file(reaxis-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/reaxis-config.cmake ${PROJECT_BINARY_DIR}/reaxis-config-version.cmake
        DESTINATION ${package_dir} COMPONENT development)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The reaxis maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME reaxis)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The command-line program, the server and the protocol.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libreaxis-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The C++ libraries, with their headers and CMake package.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS
    "libabsl-dev, libhwy-dev, libjpeg62-turbo-dev, libpng-dev, libtbb-dev")
# For reaxis::client alone. gRPC's CMake package insists on its compiler plugins.
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_RECOMMENDS
    "libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")
include(CPack)
