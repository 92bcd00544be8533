"""Machinery for the compiled kernels. No astronomy."""
