reaxis_test(formats_test SOURCES formats_test.cc DEPS reaxis_formats)
# Only core/formats tells these sources which libraries there are.
set(chunks ${PROJECT_SOURCE_DIR}/core/formats/chunks)
reaxis_test(no_compressors_test
  SOURCES no_compressors_test.cc ${chunks}/byte_filters.cc ${chunks}/codecs.cc ${chunks}/compressors.cc
  DEPS reaxis_tensor)

reaxis_library(fuzz_reader SOURCES ${PROJECT_SOURCE_DIR}/tests/fuzz/reader.cc DEPS reaxis_formats)
foreach(format csv json npy npz safetensors tiff)
  reaxis_fuzzer(${format} DEPS reaxis_fuzz_reader)
endforeach()
reaxis_fuzzer(attribute DEPS reaxis_formats)
reaxis_fuzzer(zarr_metadata DEPS reaxis_formats)
reaxis_fuzzer(zarr_shard DEPS reaxis_formats)
