# tests/install builds this against the installed libraries. The target is here for the linter.
reaxis_program(released_library SOURCES library.cc DEPS reaxis::core reaxis::client)
set_target_properties(released_library PROPERTIES EXCLUDE_FROM_ALL ON)
