"""With no runtime to fall back on, an op that is in no kernel must be one that the library's own C can do."""

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from ...dialects import prim
from ...dialects.gen.kernels import DECLINED
from ...ir import refusals
from ...ir.liveness import all_ops, erase_dead
from ...targets.c_library import has_statement
from ..rewrite import Options, PatternPass, Patterns
from .limits import too_large


class CheckCLibrary(PatternPass):
    """Refuses the model if some op is neither in a generated kernel nor one that a C library does by itself."""

    name = "check-c-library"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        self.sweep(Patterns(), module, options, merge=True)  # each kernel has asked for the sizes anew
        erase_dead(all_ops(module))
        refusals.refuse((op, why) for op in all_ops(module) if (why := _obstacle(op)))


def _obstacle(op: Operation) -> str | None:
    if isinstance(op, prim.Unsupported):
        return op.reason
    if has_statement(op):
        follows_another = any(isinstance(x.owner, Operation) and too_large(x.owner) for x in op.operands)
        return None if follows_another else too_large(op)
    return f"{_why_declined(op)}, and a C library has no runtime to leave it to"


def _why_declined(op: Operation | None) -> str:
    """The generator declines an op, or its whole method."""
    if op is None:
        return "the generator has no kernel for this op"
    reason = op.attributes.get(DECLINED)
    return reason.data if isinstance(reason, StringAttr) else _why_declined(op.parent_op())
