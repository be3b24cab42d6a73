find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
# libzip's own CMake package insists on its command-line tools, which Debian ships apart.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)
# RapidJSON's last release has a CMake package without a target.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

reaxis_library(formats
  SOURCES format.cc header_budget.cc signatures.cc
          chunks/byte_filters.cc chunks/codecs.cc chunks/compressors.cc chunks/options.cc
          csv/cells.cc csv/columns.cc csv/layout.cc csv/numbers.cc csv/preamble.cc csv/reader.cc
          csv/sample.cc csv/writer.cc
          images/images.cc
          json/events.cc json/fields.cc json/nest.cc json/reader.cc json/tree.cc json/writer.cc
          npy/npy.cc
          npz/reader.cc npz/writer.cc npz/zip_adapter.cc
          raw/raw.cc
          safetensors/checkpoint_reader.cc safetensors/checkpoint_writer.cc safetensors/reader.cc
          safetensors/writer.cc
          text/element.cc text/element_io.cc text/text_stream.cc
          zarr/array_sink.cc zarr/array_store.cc zarr/attributes.cc zarr/folder.cc zarr/metadata.cc
          zarr/reader.cc zarr/shards.cc zarr/writer.cc
  DEPS reaxis_images reaxis_io
  PRIVATE_DEPS Iconv::Iconv ZLIB::ZLIB ${LIBZIP_LIBRARY})
target_include_directories(reaxis_formats SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
# RapidJSON adds to a null pointer to see that its empty stack is full.
set_source_files_properties(json/events.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
set_source_files_properties(chunks/byte_filters.cc PROPERTIES COMPILE_OPTIONS -O3)

# A build without one of these refuses its chunks, and names the package.
set(compressors zstd deflate blosc)
set(compressor_headers zstd.h libdeflate.h blosc.h)
foreach(library header IN ZIP_LISTS compressors compressor_headers)
  string(TOUPPER ${library} name)
  option(REAXIS_WITH_${name} "Read and write chunks with lib${library}, if it is installed" ON)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(REAXIS_WITH_${name} AND ${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    set_property(SOURCE chunks/compressors.cc APPEND PROPERTY COMPILE_DEFINITIONS REAXIS_HAS_${name})
    target_include_directories(reaxis_formats SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
    target_link_libraries(reaxis_formats PRIVATE ${${name}_LIBRARY})
  endif()
endforeach()
