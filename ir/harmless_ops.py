"""A file names its ops, and torch has a few that reach outside their tensors."""

from ..base.errors import CompileError
from ..base.torch_internals import OpOverload, schema_of

_USE_FILES = ("aten::from_file", "aten::save", "debugprims::load_tensor")
_USE_THE_NETWORK = ("c10d", "_c10d", "_dtensor", "symm_mem")


def require_harmless(op: object) -> None:
    if not isinstance(op, OpOverload):
        raise CompileError(f"{getattr(op, '__name__', op)} is no op of torch")
    if schema_of(op).name in _USE_FILES or op.namespace.startswith(_USE_THE_NETWORK):
        raise CompileError(f"{op} would use files or the network; take it out of the model, and save that again")
