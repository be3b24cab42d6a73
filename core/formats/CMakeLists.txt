find_package(nlohmann_json CONFIG REQUIRED)
find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
# libzip's own CMake package insists on its command-line tools, which Debian ships apart.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)

reaxis_library(formats
  SOURCES format.cc
          csv/cells.cc csv/columns.cc csv/layout.cc csv/numbers.cc csv/preamble.cc csv/reader.cc
          csv/sample.cc csv/writer.cc
          json/events.cc json/reader.cc json/writer.cc
          npy/npy.cc
          npz/reader.cc npz/writer.cc npz/zip_adapter.cc
          raw/raw.cc
          safetensors/checkpoint.cc safetensors/reader.cc safetensors/writer.cc
          text/element.cc text/element_io.cc text/text_stream.cc
  DEPS reaxis_io
  PRIVATE_DEPS Iconv::Iconv nlohmann_json::nlohmann_json ZLIB::ZLIB ${LIBZIP_LIBRARY})
target_include_directories(reaxis_formats SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
