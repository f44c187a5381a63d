"""Every pass by name. A pass's module is imported only when it is asked for, which keeps xdsl-opt quick to start."""

from importlib import import_module

from xdsl.passes import ModulePass

DECOMPOSING = {
    "remove-getitem": "canonicalize.remove_getitem",
    "fuse-split-squeeze": "canonicalize.fuse_split_squeeze",
    "canonicalize-quantization": "low_precision.passes",
    "widen-half": "canonicalize.widen_half",
    "canonicalize-fuser-ops": "canonicalize.fuser_ops",
    "decompose-var": "decompose.variance",
    "decompose": "decompose.passes",
    "fuse-activations": "optimize.fuse_activations",
    "hoist-slices": "optimize.hoist_slices",
}
"""The first steps in order, each with the module that holds the class of its name in CamelCase."""
FUSING = {
    "prepare-kernels": "kernels.prepare",
    "fuse-kernels": "kernels.fuse",
    "chain-kernels": "kernels.chain",
}
"""With generated kernels, these take what they can first. The passes for XNNPACK get the rest."""
WITHOUT_RUNTIME = {
    "check-c-library": "fallback.c_library",
    "partition": "lowering.partition",
}
"""For a C library, these take the place of all steps between fusing and generating."""
OPTIMIZING = {
    "guard-special-values": "guards.passes",
    "fold-into-weights": "optimize.fold_into_weights",
    "block-attention": "optimize.block_attention",
}
"""Those that follow, on the quantized model if it is to be one. Then come the passes of the back ends."""
FINISHING = {
    "legalize-kernels": "fallback.legalize",
    "partition": "lowering.partition",
}
GENERATING = {
    "schedule-kernels": "kernels.schedule",
    "lower-kernels-to-loops": "kernels.lower",
}
"""These come last, so that no other pass has to read the loops."""
PASSES = {
    **DECOMPOSING,
    **FUSING,
    **OPTIMIZING,
    "lower-quantized-ops": "low_precision.passes",
    "lower-image-ops": "lowering.passes",
    "sink-transposes": "optimize.sink_transposes",
    "fold-permutations": "optimize.fold_permutations",
    "share-weights": "optimize.share_weights",
    "choose-convolutions": "convolution.choose",
    "convert-aten-to-xnnpack": "lowering.passes",
    "fuse-quantization": "low_precision.passes",
    "narrow-to-half": "low_precision.half",
    **FINISHING,
    **GENERATING,
    **WITHOUT_RUNTIME,
    "prepare-quantization": "quantization.schemes",
    "equalize": "calibration.equalize",
    "calibrate": "calibration.calibrate",
    "quantize": "quantization.schemes",
    "fold-constants": "canonicalize.fold_constants",
    "simplify": "canonicalize.simplify",
    "verify-stage": "pipeline",
    "write-sidecar": "write_sidecar",
    "aten-to-xnnpack-pipeline": "pipeline",
}


def pass_class(name: str) -> type[ModulePass]:
    return getattr(import_module(f".{PASSES[name]}", __package__), name.title().replace("-", ""))
