"""Every pass by name. A pass's module is imported only when it is asked for, which keeps xdsl-opt quick to start."""

from importlib import import_module

from xdsl.passes import ModulePass

PIPELINE = {
    "remove-getitem": "canonicalize.remove_getitem",
    "fuse-split-squeeze": "canonicalize.fuse_split_squeeze",
    "canonicalize-quantization": "quantization.passes",
    "widen-half": "canonicalize.widen_half",
    "canonicalize-fuser-ops": "canonicalize.fuser_ops",
    "decompose-var": "decompose.variance",
    "decompose": "decompose.passes",
    "fuse-activations": "optimize.fuse_activations",
    "hoist-slices": "optimize.hoist_slices",
    "guard-special-values": "guards.passes",
    "fold-into-weights": "optimize.fold_into_weights",
    "block-attention": "optimize.block_attention",
    "lower-quantized-ops": "quantization.passes",
    "lower-image-ops": "lowering.passes",
    "sink-transposes": "optimize.sink_transposes",
    "fold-permutations": "optimize.fold_permutations",
    "share-weights": "optimize.share_weights",
    "choose-convolutions": "convolution.choose",
    "convert-aten-to-xnnpack": "lowering.passes",
    "fuse-quantization": "quantization.passes",
    "narrow-to-half": "quantization.half",
    "legalize-kernels": "fallback.legalize",
    "partition": "lowering.partition",
}
"""The steps in order, each with the module that holds the class of its name in CamelCase."""
PASSES = PIPELINE | {
    "prepare-quantization": "quantization.schemes",
    "equalize": "quantization.equalization",
    "calibrate": "quantization.calibration",
    "quantize": "quantization.schemes",
    "fold-constants": "canonicalize.fold_constants",
    "simplify": "canonicalize.simplify",
    "verify-stage": "pipeline",
    "write-sidecar": "write_sidecar",
    "aten-to-xnnpack-pipeline": "pipeline",
}


def pass_class(name: str) -> type[ModulePass]:
    return getattr(import_module(f".{PASSES[name]}", __package__), name.title().replace("-", ""))
