find_package(nlohmann_json CONFIG REQUIRED)
find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
# libzip's own CMake package insists on its command-line tools, which Debian ships apart.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)

reaxis_library(formats
  SOURCES checkpoint.cc csv_cells.cc csv_columns.cc csv_layout.cc csv_numbers.cc csv_preamble.cc
          csv_reader.cc csv_sample.cc csv_writer.cc element.cc element_io.cc format.cc
          json_events.cc json_reader.cc json_writer.cc npy.cc npz_reader.cc npz_writer.cc raw.cc
          safetensors_reader.cc safetensors_writer.cc text_stream.cc zip_source.cc
  DEPS reaxis_io
  PRIVATE_DEPS Iconv::Iconv nlohmann_json::nlohmann_json ZLIB::ZLIB ${LIBZIP_LIBRARY})
target_include_directories(reaxis_formats SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
