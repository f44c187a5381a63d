"""The passes that apply the lowerings."""

from ...ir.stages import DECOMPOSED
from ..canonicalize import fold_constants
from ..rewrite import PatternPass, Patterns
from . import convolution, elementwise, high_rank, movement, pooling, products, reductions, selection

images = Patterns(convolution.patterns, pooling.patterns)
_FAMILIES = (high_rank, elementwise, movement, products, reductions, selection)
patterns = Patterns(images, *(each.patterns for each in _FAMILIES))


class LowerImageOps(PatternPass):
    """Lowers only what needs NHWC, and leaves the changes of layout as aten.permute for sink-transposes."""

    name = "lower-image-ops"
    patterns = images
    leaves_claimed = True


class ConvertAtenToXnnpack(PatternPass):
    """Lowers every op that XNNPACK can run, and marks each of the others with the reason."""

    name = "convert-aten-to-xnnpack"
    needs = DECOMPOSED
    patterns = Patterns(fold_constants.patterns, patterns)
    merge = True
    explain = True
    leaves_claimed = True
