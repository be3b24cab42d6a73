reaxis_test(copy_test SOURCES copy_test.cc DEPS reaxis_kernels reaxis_test_support)
# Its loop over the elements is most of its time.
target_compile_options(copy_test PRIVATE -O1)
