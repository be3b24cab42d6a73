"""Calls a reaxis server."""
