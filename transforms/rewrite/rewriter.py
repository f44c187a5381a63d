"""What a pattern builds with."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation

from ...base.errors import require
from ...dialects.dtypes import DType
from ...dialects.prim import checks
from ...dialects.schema import SchemaOp
from ...dialects.types import Value
from ...dialects.xnnpack import Node
from ...ir.builder import Builder
from ...targets.options import Options

P = ParamSpec("P")
T = TypeVar("T")
Replacement = Value | Sequence[Value | None]
Pattern = Callable[[Any, "Rewriter"], Replacement]
"""Its op is of whichever classes it was registered for."""
_KEPT_MARKS = (checks.KEEPS_SUBNORMALS, checks.OF_ATTENTION, checks.HIDES_NAN, checks.NOT_NEGATIVE)


class Rewriter(Builder):
    """It inserts before the matched op, with that op's location. `b.options` has the module's options."""

    def __init__(self, op: Operation, options: Options, analyses: dict[object, Any]):
        assert op.parent is not None
        super().__init__(op.parent, op, op.location)
        self.options, self._analyses = options, analyses
        self.replacements: list[tuple[Value, Value]] = []
        self._keeps_subnormals = checks.KEEPS_SUBNORMALS in op.attributes

    @property
    def is_exact(self) -> bool:
        """Whether the op must give torch's results for any numbers, as no guard stands before it."""
        return must_be_exact(self.block, self.options)

    def node(
        self, op: type[Node], /, *positional: Any, element: DType | Attribute | None = None, **named: Any
    ) -> Value:
        """Insert an xnnpack node. It also declines in an exact branch that must stay on kernels."""
        is_on_kernels = self._keeps_subnormals or checks.exactness(self.block) is checks.KERNELS
        require(not is_on_kernels, "it is in an exact branch, which runs on kernels")
        return super().node(op, *positional, element=element, **named)

    @property
    def root(self) -> Operation:
        """The module."""
        root = self.block.get_toplevel_object()
        assert isinstance(root, Operation)
        return root

    def replace(self, old: Value, new: Value) -> None:
        """Also replace a value other than the matched op's, if the pattern succeeds. `new` must precede its users."""
        self.replacements.append((old, new))


def must_be_exact(block: Block | None, options: Options) -> bool:
    """In an exact branch; and with `exact_nonfinite`, anywhere in a method that has not been guarded."""
    if checks.exactness(block):
        return True
    while options.exact_nonfinite and block is not None:
        if isinstance(method := block.parent_op(), FuncOp):
            return checks.GUARDED not in method.attributes
        block = block.parent_block()
    return False


def per_sweep(analysis: Callable[Concatenate[Rewriter, P], T]) -> Callable[Concatenate[Rewriter, P], T]:
    """Computes a function once for each list of arguments, and keeps the result until the sweep ends."""

    @wraps(analysis)
    def cached(b: Rewriter, /, *args: P.args, **keywords: P.kwargs) -> T:
        if (key := (analysis, *args, *keywords.items())) not in b._analyses:
            b._analyses[key] = analysis(b, *args, **keywords)
        return b._analyses[key]

    return cached


def with_operands(b: Builder, op: SchemaOp, type: Attribute, operands: Iterable[Value]) -> Value:
    """The same op on other operands."""
    marks = {name: mark for name, mark in op.attributes.items() if name in _KEPT_MARKS}
    made = op.create(operands=list(operands), result_types=[type], properties=op.properties, attributes=marks)
    return b.insert(made).result
