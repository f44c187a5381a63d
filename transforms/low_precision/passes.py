"""The three passes that take quantize and dequantize ops to integer nodes."""

from xdsl.dialects.builtin import ModuleOp

from ...dialects import xnnpack
from ...dialects.prim.quantization import Affine, ChooseQparams
from ...ir.liveness import all_ops
from ..canonicalize import qdq, qdq_arithmetic, simplify
from ..rewrite import Options, PatternPass, Patterns
from . import embeddings, fusion, layers


def _is_quantized(module: ModuleOp) -> bool:
    """A float model should not pay for sweeps that cannot change it."""
    converts = (op for op in all_ops(module) if isinstance(op, Affine | ChooseQparams | xnnpack.Convert))
    return any(not isinstance(op, xnnpack.Convert) or xnnpack.grid_of(op.result) for op in converts)


class CanonicalizeQuantization(PatternPass):
    """Writes uniform scales as numbers and static activations as int8, and looks up quantized tables as stored."""

    name = "canonicalize-quantization"
    patterns = Patterns(qdq.canonical, embeddings.patterns)

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        if _is_quantized(module):
            self.sweep(self.patterns, module, options)


class LowerQuantizedOps(PatternPass):
    """Lowers linear layers and convolutions with quantized weights, and writes out what no node can quantize."""

    name = "lower-quantized-ops"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        if _is_quantized(module):
            self.sweep(layers.patterns, module, options)
            self.sweep(Patterns(qdq_arithmetic.patterns, simplify.patterns), module, options, merge=True)


class FuseQuantization(PatternPass):
    """Turns each float node between a dequantize and a quantize into an integer node, where XNNPACK has one."""

    name = "fuse-quantization"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        self.sweep(fusion.converting, module, options, merge=True)
        if _is_quantized(module):
            self.sweep(fusion.fusing, module, options, merge=True)
            self.sweep(fusion.tidying, module, options)
