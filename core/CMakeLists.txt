find_package(absl CONFIG REQUIRED)

add_subdirectory(base)
add_subdirectory(tensor)
add_subdirectory(ops)
add_subdirectory(io)
add_subdirectory(plan)
add_subdirectory(kernels)
add_subdirectory(exec)
