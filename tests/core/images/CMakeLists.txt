reaxis_test(images_test SOURCES images_test.cc DEPS reaxis_exec)
reaxis_fuzzer(image DEPS reaxis_images reaxis_io)
