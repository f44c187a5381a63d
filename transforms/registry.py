"""Every pass by name. A pass's module is imported only when it is asked for, which keeps xdsl-opt quick to start."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.passes import ModulePass

PASSES = {
    "remove-getitem": "canonicalize.remove_getitem",
    "fuse-split-squeeze": "canonicalize.fuse_split_squeeze",
    "canonicalize-fuser-ops": "canonicalize.fuser_ops",
    "canonicalize-quantization": "quantization.passes",
    "prepare-quantization": "quantization.schemes",
    "calibrate": "quantization.calibration",
    "quantize": "quantization.schemes",
    "lower-quantized-ops": "quantization.passes",
    "fuse-quantization": "quantization.passes",
    "widen-half": "canonicalize.widen_half",
    "decompose-var": "decompose.variance",
    "fold-constants": "canonicalize.fold_constants",
    "simplify": "canonicalize.simplify",
    "decompose": "decompose.passes",
    "block-attention": "optimize.block_attention",
    "fuse-activations": "optimize.fuse_activations",
    "share-weights": "optimize.share_weights",
    "hoist-slices": "optimize.hoist_slices",
    "fold-permutations": "optimize.fold_permutations",
    "fold-into-weights": "optimize.fold_into_weights",
    "lower-image-ops": "lowering.passes",
    "sink-transposes": "optimize.sink_transposes",
    "choose-convolutions": "convolution.choose",
    "convert-aten-to-xnnpack": "lowering.passes",
    "legalize-kernels": "fallback.legalize",
    "partition": "lowering.partition",
    "verify-stage": "pipeline",
    "write-sidecar": "write_sidecar",
    "aten-to-xnnpack-pipeline": "pipeline",
}
"""Each name, and the module that holds the class of that name in CamelCase."""


def pass_class(name: str) -> type[ModulePass]:
    return getattr(import_module(f".{PASSES[name]}", __package__), name.title().replace("-", ""))
