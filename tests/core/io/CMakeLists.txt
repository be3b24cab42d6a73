reaxis_test(io_test SOURCES io_test.cc DEPS reaxis_io)
# Lets the test stand in for a file system without O_TMPFILE.
target_link_options(io_test PRIVATE -Wl,--wrap=open)
