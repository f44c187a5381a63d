"""The loops of each kind of kernel, written as scf, arith, vector and memref ops."""
