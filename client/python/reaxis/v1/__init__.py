"""The messages and the stub of the protocol, written by generate_stubs."""
