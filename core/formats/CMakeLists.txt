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
          hdf5/datasets.cc hdf5/helper.cc hdf5/protocol.cc hdf5/reader.cc hdf5/target.cc
          hdf5/writer.cc
          images/images.cc
          json/events.cc json/fields.cc json/nest.cc json/reader.cc json/tree.cc json/writer.cc
          npy/npy.cc
          npz/reader.cc npz/writer.cc npz/zip_adapter.cc
          raw/raw.cc
          safetensors/checkpoint_reader.cc safetensors/checkpoint_writer.cc safetensors/reader.cc
          safetensors/writer.cc
          text/element.cc text/element_io.cc text/text_stream.cc
          tiff/missing.cc
          variables/packing.cc variables/unpacked_stores.cc variables/values.cc
          zarr/array_sink.cc zarr/array_store.cc zarr/attributes.cc zarr/fill.cc zarr/folder.cc
          zarr/metadata.cc zarr/reader.cc zarr/shards.cc zarr/target.cc zarr/writer.cc
  DEPS reaxis_images reaxis_io
  PRIVATE_DEPS Iconv::Iconv ZLIB::ZLIB ${LIBZIP_LIBRARY})
target_include_directories(reaxis_formats SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
# RapidJSON adds to a null pointer to see that its empty stack is full.
set_source_files_properties(json/events.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
set_source_files_properties(chunks/byte_filters.cc PROPERTIES COMPILE_OPTIONS -O3)
# Without traps to keep, the compiler vectorises comparisons of floats.
set_source_files_properties(variables/unpacked_stores.cc
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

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

option(REAXIS_WITH_TIFF "Read and write TIFF, if libtiff is installed" ON)
if(REAXIS_WITH_TIFF)
  find_package(TIFF 4.5)
endif()
if(TIFF_FOUND)
  target_sources(reaxis_formats PRIVATE
    tiff/description.cc tiff/handle.cc tiff/pages.cc tiff/reader.cc tiff/segments.cc tiff/writer.cc)
  target_link_libraries(reaxis_formats PRIVATE TIFF::TIFF)
  set_property(SOURCE tiff/missing.cc APPEND PROPERTY COMPILE_DEFINITIONS REAXIS_HAS_TIFF)
endif()

# libhdf5 is linked only into a helper program, which reaxis looks for beside itself.
option(REAXIS_WITH_HDF5 "Read and write HDF5 and netCDF-4, if libhdf5 is installed" ON)
if(REAXIS_WITH_HDF5)
  find_package(HDF5 1.10.3 COMPONENTS C HL)
endif()
if(HDF5_FOUND)
  reaxis_program(reaxis-hdf5
    SOURCES libhdf5/attributes.cc libhdf5/building.cc libhdf5/copying.cc libhdf5/driver.cc
            libhdf5/handle.cc libhdf5/listing.cc libhdf5/main.cc libhdf5/scales.cc
            libhdf5/storage.cc libhdf5/types.cc
    DEPS reaxis_formats hdf5::hdf5_hl hdf5::hdf5)
  target_link_options(reaxis-hdf5 PRIVATE LINKER:--as-needed)
  # The sanitizers map far more memory than the limit that it sets itself.
  if(REAXIS_SANITIZE)
    target_compile_definitions(reaxis-hdf5 PRIVATE REAXIS_SANITIZED)
  endif()
else()
  file(REMOVE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/reaxis-hdf5)
endif()
