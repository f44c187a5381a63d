"""The three passes that take quantize and dequantize ops to integer nodes."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ...dialects import xnnpack
from ...dialects.prim.quantization import Affine, ChooseQparams
from ..canonicalize import qdq, qdq_arithmetic, simplify
from ..rewrite import PatternPass, Patterns
from . import embeddings, fusion, layers


def _is_quantized(module: ModuleOp) -> bool:
    """A float model should not pay for sweeps that cannot change it."""
    converts = (op for op in module.walk() if isinstance(op, Affine | ChooseQparams | xnnpack.Convert))
    return any(not isinstance(op, xnnpack.Convert) or xnnpack.grid_of(op.result) for op in converts)


class CanonicalizeQuantization(PatternPass):
    """Writes uniform scales as numbers and static activations as int8, and looks up quantized tables as stored."""

    name = "canonicalize-quantization"
    patterns = Patterns(qdq.canonical, embeddings.patterns)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if _is_quantized(op):
            self.patterns.apply(op, self)


class LowerQuantizedOps(PatternPass):
    """Lowers linear layers and convolutions with quantized weights, and writes out what no node can quantize."""

    name = "lower-quantized-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if _is_quantized(op):
            layers.patterns.apply(op, self)
            Patterns(qdq_arithmetic.patterns, simplify.patterns).apply(op, self, merge=True)


class FuseQuantization(PatternPass):
    """Turns each float node between a dequantize and a quantize into an integer node, where XNNPACK has one."""

    name = "fuse-quantization"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        fusion.converting.apply(op, self, merge=True)
        if _is_quantized(op):
            fusion.fusing.apply(op, self, merge=True)
            fusion.tidying.apply(op, self)
