"""Kernels of one instruction each, with what NumPy and ml_dtypes say that they must leave."""
