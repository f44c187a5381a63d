from dataclasses import dataclass

from ..patterns import PatternPass, Patterns


@dataclass(frozen=True)
class CanonicalizeQuantization(PatternPass):
    name = "canonicalize-quantization"
    patterns = Patterns()


@dataclass(frozen=True)
class LowerQuantizedOps(PatternPass):
    name = "lower-quantized-ops"
    patterns = Patterns()


@dataclass(frozen=True)
class FuseQuantization(PatternPass):
    name = "fuse-quantization"
    patterns = Patterns()
