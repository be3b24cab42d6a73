reaxis_test(formats_test SOURCES formats_test.cc DEPS reaxis_formats)

reaxis_library(fuzz_reader SOURCES ${PROJECT_SOURCE_DIR}/tests/fuzz/reader.cc DEPS reaxis_formats)
foreach(format csv json npy npz safetensors tiff)
  reaxis_fuzzer(${format} DEPS reaxis_fuzz_reader)
endforeach()
reaxis_fuzzer(attribute DEPS reaxis_formats)
reaxis_fuzzer(zarr_metadata DEPS reaxis_formats)
reaxis_fuzzer(zarr_shard DEPS reaxis_formats)
