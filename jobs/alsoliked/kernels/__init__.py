"""Numba loops: arrays in, arrays out, no I/O. Each module wraps its loops in plain functions that allocate."""
