"""The passes that take imported IR to what the emitter needs."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from .registry import pass_class
from .rewrite.patterns import Options

STAGES = (
    "remove-getitem",
    "fuse-split-squeeze",
    "canonicalize-quantization",
    "widen-half",
    "canonicalize-fuser-ops",
    "decompose-var",
    "decompose",
    "fuse-activations",
    "hoist-slices",
    "fold-into-weights",
    "block-attention",
    "lower-quantized-ops",
    "lower-image-ops",
    "sink-transposes",
    "fold-permutations",
    "share-weights",
    "choose-convolutions",
    "convert-aten-to-xnnpack",
    "fuse-quantization",
    "legalize-kernels",
    "partition",
)


def passes(options: Options) -> list[ModulePass]:
    keywords = {name: getattr(options, name) for name in Options.__dataclass_fields__}
    return [each(**keywords) if issubclass(each, Options) else each() for each in map(pass_class, STAGES)]


@dataclass(frozen=True)
class AtenToXnnpackPipeline(Options, ModulePass):
    """Runs all passes in order. The result is ready for the `pte` target."""

    name = "aten-to-xnnpack-pipeline"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in passes(self):
            each.apply(ctx, op)
