"""Every pass by name. A pass's module is imported only when it is asked for, which keeps xdsl-opt quick to start."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.passes import ModulePass

PASSES = {
    "remove-getitem": "remove_getitem",
    "fuse-split-squeeze": "fuse_split_squeeze",
    "canonicalize-fuser-ops": "canonicalize_fuser_ops",
    "canonicalize-quantization": "quantization.passes",
    "lower-quantized-ops": "quantization.passes",
    "fuse-quantization": "quantization.passes",
    "widen-half": "widen_half",
    "decompose-var": "decompose_var",
    "fold-constants": "fold_constants",
    "simplify": "simplify",
    "decompose": "decompose",
    "block-attention": "speed.block_attention",
    "fuse-activations": "speed.fuse_activations",
    "share-weights": "speed.share_weights",
    "hoist-slices": "speed.hoist_slices",
    "fold-permutations": "speed.fold_permutations",
    "fold-into-weights": "speed.fold_into_weights",
    "lower-image-ops": "lowering",
    "sink-transposes": "sink_transposes",
    "choose-convolutions": "speed.choose_convolutions",
    "convert-aten-to-xnnpack": "lowering",
    "legalize-kernels": "legalize_kernels",
    "partition": "partition",
    "aten-to-xnnpack-pipeline": "pipeline",
}
"""Each name, and the module that holds the class of that name in CamelCase."""


def pass_class(name: str) -> type[ModulePass]:
    return getattr(import_module(f".{PASSES[name]}", __package__), name.title().replace("-", ""))
