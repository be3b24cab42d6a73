# The toolchain and libraries that the container is built with.
channels: [conda-forge]
dependencies:
  - binutils
  - ccache
  - cmake
  - cxx-compiler
  - ninja
  - pkg-config
  - cli11
  - gmock
  - gtest
  - libabseil
  - libgrpc>=1.66
  - libhwy
  - libprotobuf
  - libzip
  - nlohmann_json
  - prometheus-cpp
  - rapidjson
  - spdlog
  - tbb-devel
  - zlib
