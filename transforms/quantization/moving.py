"""How quantize and dequantize ops take part in simplification and in the sinking of transposes."""

from ..patterns import Patterns

simplifying = Patterns()
sinking = Patterns()
