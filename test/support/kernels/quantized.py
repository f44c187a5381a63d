"""Quantization in a case's expression. Fixed scales are powers of two, so that eager's floats are exact."""

import torch
import torch.ao.quantization.fx._decomposed
from torchao.quantization.quant_primitives import MappingType, choose_qparams_affine, dequantize_affine, quantize_affine

_OPS = torch.ops.quantized_decomposed


def q(x, scale=2**-5, zero_point=6):
    grid = scale, zero_point, -128, 127, torch.int8
    return _OPS.dequantize_per_tensor(_OPS.quantize_per_tensor(x, *grid), *grid)


def qw(weight, bits=8, group=None):
    """The scales are so fine that many weights lie at the ends of their range."""
    block = (1, group) if group else (1, *weight.shape[1:])
    counts = [size // each for size, each in zip(weight.shape, block)]
    scales = 2.0 ** (-bits - torch.arange(counts[0] * counts[1]) % 3).reshape(counts)
    grid = block, scales, torch.zeros(counts, dtype=torch.int8), torch.int8, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    return dequantize_affine(quantize_affine(weight, *grid), *grid)


def rounded(x, axes=1):
    """On a grid that is chosen for the last axes on each call."""
    block = (*[1] * (x.dim() - axes), *x.shape[-axes:])
    chosen = choose_qparams_affine(x, MappingType.ASYMMETRIC, block, torch.int8, -128, 127, 2.0**-126)
    return dequantize_affine(quantize_affine(x, block, *chosen, torch.int8), block, *chosen, torch.int8)
