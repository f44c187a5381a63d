"""What ops say about themselves. An aten op gets its traits from the tags on its line of `ops.txt`."""

from functools import cache

from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import Commutative, HasCanonicalizationPatternsTrait, OpTrait
from xdsl.universe import Universe


class Elementwise(OpTrait):
    """Each element of the result depends on one element of each tensor argument, and those broadcast."""


class Activation(OpTrait):
    """A non-linear function of one tensor that commonly follows a layer, and is worth moving with it."""


class Reduction(OpTrait):
    """The arguments `dim` and `keepdim` give the result's shape."""


class Predicate(OpTrait):
    """The result is bool."""


class Promotes(OpTrait):
    """Tensor arguments are first converted to one dtype: the result's, or for a predicate their common one."""


class KeepsDType(OpTrait):
    """The result has the dtype of the input."""


class Reshape(OpTrait):
    """The result has the input's elements in the same order."""


class Selects(OpTrait):
    """Each element of the result is an element of the input."""


class Split(OpTrait):
    """The results are consecutive pieces of the input along `dim`."""


class Overlaps(OpTrait):
    """The result is a view that may show one element of the input several times."""


class Reinterprets(OpTrait):
    """The result has the input's bytes under another dtype. With static sizes that takes no instruction."""


class Indexes(OpTrait):
    """The op reads or writes a few rows of its input, which may be a large table or cache."""


class Pads(OpTrait):
    """Its kernel adds elements around the input, and cannot crop."""


class NotEmpty(OpTrait):
    """Its kernel fails, or gives a wrong shape, if the result has no elements."""


class Convolution(OpTrait):
    """One of torch's spellings of a convolution."""


class Pooling(OpTrait):
    """A maximum or a mean over windows of a given size."""


class Int8(OpTrait):
    """It is cheap between two 8-bit tensors, so that a result of quantized operands is worth quantizing too."""


class Core(OpTrait):
    """It may remain after `decompose`, for a lowering to take. An op with a kernel needs no such tag."""


class Canonicalizable(HasCanonicalizationPatternsTrait):
    """Lets the stock `canonicalize` run the patterns of `simplify`. As in xDSL's own dialects, they load on demand."""

    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return (_patterns_of_simplify(),)


@cache
def _patterns_of_simplify() -> RewritePattern:
    """Found as `xdsl-opt` finds a pass, since a dialect does not import its transforms."""
    return getattr(Universe.get_multiverse().all_passes["simplify"](), "patterns")  # noqa: B009


_OWN = [each for each in OpTrait.__subclasses__() if each.__module__ == __name__]
BY_TAG: dict[str, OpTrait] = {trait.__name__.lower(): trait() for trait in (*_OWN, Commutative)}
