"""For the tests of generated kernels."""
