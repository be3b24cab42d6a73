reaxis_fuzzer(image DEPS reaxis_images reaxis_io)
