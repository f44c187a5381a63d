"""What a model's C library can do beside calling kernels. It has no runtime to leave the rest to."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue

from ..dialects import aten, dtypes, gen, prim, traits
from ..dialects.aten import AtenOp
from ..dialects.dtypes import HALVES, INTEGER
from ..dialects.types import FloatType, dtype, is_tensor, rank

DTYPES = tuple(
    dtypes.BY_NAME[name]
    for name in ("float32", "float64", "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8", "bool")
)
"""Those that a caller can pass, and that its loops can move."""

_ALWAYS = (
    *(ModuleOp, FuncOp, ReturnOp, gen.Fused, gen.Call, gen.Library, prim.Delegate, prim.Yield),
    *(prim.Constant, prim.Literal, prim.Empty, prim.ReadState, prim.WriteState, prim.GetItem),
    *(prim.Assert, prim.Cond, prim.WhileLoop, aten.View, aten.SymSizeInt, aten.Clone),
)
_DIVISIONS = ("div", "floor_divide", "fmod", "remainder")
_BY_INDEX = (aten.IndexTensor, aten.IndexPut)
_ALONG_AN_AXIS = (aten.ScatterSrc, aten.ScatterValue, aten.ScatterAdd, aten.SliceScatter)
_PICKING = (aten.Topk, aten.MaxDim, aten.MinDim)
_REDUCTIONS = (aten.SumDimIntList, aten.Amax, aten.Amin, aten.Any, aten.AnyDim, aten.AnyDims)
_IN_ANY_FORM = (aten.Full, aten.ScalarTensor, aten._ToCopy, aten.Permute, aten._LocalScalarDense)


def has_statement(op: Operation) -> bool:
    """Whether backends/c_library prints this op as C."""
    if isinstance(op, prim.ScalarOp):
        return not (op.name in ("prim.floordiv", "prim.mod") and any(map(is_float, op.arguments().values())))
    if isinstance(op, _ALWAYS) or op.has_trait(traits.Reinterprets):
        return True
    if not isinstance(op, AtenOp):
        return False
    types = [dtype(each) for each in (*op.operands, *op.results) if is_tensor(each)]
    if not set(types) <= set(DTYPES) or (set(types) & set(HALVES) and not _only_moves(op)):
        return False
    if isinstance(op, _BY_INDEX):
        return all(each is None or dtype(each) in (dtypes.I64, dtypes.I32) for each in op.indices)
    if isinstance(op, aten.Cumsum):
        return rank(op.input) > 0 and not any(each.is_float for each in types)
    if isinstance(op, _REDUCTIONS):
        reduces_nothing = isinstance(op, aten.AnyDims) and op.dim == ()
        return not reduces_nothing and not any(each.is_float for each in types)
    if isinstance(op, _ALONG_AN_AXIS + _PICKING):
        return all(rank(each) for each in op.operands if is_tensor(each))
    if op.family in _DIVISIONS:
        return dtype(op.result).category == INTEGER
    return isinstance(op, _IN_ANY_FORM)


def _only_moves(op: AtenOp) -> bool:
    """C has no arithmetic in 16 bits, and no conversion."""
    if isinstance(op, aten.IndexPut):
        return not op.accumulate and dtype(op.values) is dtype(op.input)
    if isinstance(op, aten.ScatterSrc | aten.SliceScatter):
        return dtype(op.src) is dtype(op.input)
    return isinstance(op, aten.IndexTensor | aten.Permute)


def is_float(argument: object) -> bool:
    return isinstance(argument.type, FloatType) if isinstance(argument, SSAValue) else isinstance(argument, float)
