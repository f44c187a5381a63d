"""A model as a C library that needs no runtime: its generated kernels, and its methods printed as C."""
