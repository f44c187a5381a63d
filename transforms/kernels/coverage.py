"""What the generator can do. Anything else stays on XNNPACK or on one of the runtime's kernels, with the reason."""

import itertools
import math
from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...base.errors import Declined, require
from ...dialects import aten, sizes, traits, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BF16, BOOL, F16, F32, I8, I32, I64
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import Dim, Sym, Symbol
from ...dialects.types import IntType, Value, dtype, is_encoded, is_tensor, rank, shape
from ...ir.liveness import all_ops
from ...targets.cpus import resolve
from ..rewrite import Options
from .formulas import FORMULAS, POWERS
from .kinds import (
    FROM_POSITIONS,
    INTEGER_LAYERS,
    JOINS,
    LOOKUPS,
    PRODUCTS,
    REDUCTIONS,
    SOFTMAXES,
    WINDOWS,
    WINOGRAD,
    TensorOp,
    is_elementwise,
    tensors_of,
)
from .movement import MOVES
from .weights import as_stored

_DTYPES = (F32, F16, BF16, I64, I32, I8, BOOL)
_KNOWN = (*PRODUCTS, *WINDOWS, *SOFTMAXES, *REDUCTIONS, *LOOKUPS, *JOINS, *FROM_POSITIONS, *MOVES, aten.Cumsum)


def why_not_method(method: FuncOp, options: Options) -> str | None:
    if resolve(options.target).name == "sme" and options.emit == "pte":
        return "XNNPACK's products use SME, which generated kernels do not"
    for op in all_ops(method):
        if isinstance(op, xnnpack.Subgraph):
            return "it is already partitioned for XNNPACK"
        if any(is_tensor(each) and is_encoded(each) for each in op.results):
            return "it already has XNNPACK's integer nodes"
    return None


def why_not(op: Operation) -> str | None:
    try:
        require(isinstance(op, _KNOWN) or op.name in FORMULAS, "the generator has no kernel for this op")
        assert isinstance(op, TensorOp)
        require_plain_values(op)
        _require_arguments(op)
    except Declined as reason:
        return str(reason)
    return None


def has_constant_weights(op: AtenOp) -> bool:
    return all(map(blob_of, (as_stored(op.weight), *op.operands[2:])))


def sizes_in(values: Sequence[Value]) -> list[Dim]:
    tensors = [dim for each in values if is_tensor(each) for dim in shape(each)]
    return tensors + [
        each.type.data for each in values if isinstance(each.type, IntType) and each.type.data is not None
    ]


def whole(symbol: Symbol) -> Sym:
    return sizes.symbol(symbol.name, symbol.low, symbol.high)


def require_plain_values(op: Operation) -> None:
    values = [*op.operands, *op.results]
    for each in values:
        is_size = isinstance(each.type, IntType) and each.type.data is not None
        require(is_tensor(each) or is_size, "an argument is known only at run time")
        require(is_size or dtype(each) in _DTYPES, f"kernels are not generated for {'' if is_size else dtype(each)}")
        require(is_size or 0 not in shape(each), "a tensor is empty")
    for symbol in sizes.symbols(*sizes_in(values)):
        is_bounded = symbol.low >= 0 and symbol.high < math.inf
        require(is_bounded and (_is_of_an_input(symbol, op) or integer_for(symbol, op)), "a size depends on the data")


def _is_of_an_input(symbol: Symbol, op: Operation) -> bool:
    while not isinstance(op, FuncOp):
        parent = op.parent_op()
        assert parent is not None
        op = parent
    forms = map(sizes.linear_form, sizes_in(op.args))
    return not sizes.depends_on_data(whole(symbol)) and any(form and form[0] == symbol for form in forms)


def integer_for(symbol: Symbol, user: Operation) -> Value | None:
    """The number that the model has read from a tensor before the op, such as how much of a cache is filled."""
    block, wanted = user.parent, IntType(whole(symbol))
    for op in itertools.takewhile(lambda op: op is not user, block.ops if block else ()):
        if isinstance(op, aten._LocalScalarDense) and op.result.type == wanted:
            return op.result
    parent = user.parent_op()
    return None if parent is None or isinstance(parent, FuncOp) else integer_for(symbol, parent)


def _require_arguments(op: TensorOp) -> None:
    if isinstance(op, INTEGER_LAYERS):
        return
    kinds = {dtype(each) for each in (*tensors_of(op), op.result)}
    if isinstance(op, aten.AnyDims):
        require(kinds == {BOOL}, "only a mask is tested")
    elif isinstance(op, PRODUCTS + SOFTMAXES + REDUCTIONS):
        computed = (op.input, op.result) if isinstance(op, xnnpack.Node) else (*tensors_of(op), op.result)
        require(set(map(dtype, computed)) == {F32}, "products and reductions are generated for f32 alone")
    if isinstance(op, xnnpack.Clamping):
        is_padded = isinstance(op, xnnpack.Conv2d) and any(op.padding) and WINOGRAD not in op.attributes
        is_plain = op.output_range == (-math.inf, math.inf) and not is_padded
        require(is_plain, "it has an output range or a padding that only XNNPACK's node takes")
    if isinstance(op, aten.Linear):
        is_layer = rank(op.weight) == 2 and (op.bias is None or shape(op.bias) == shape(op.weight)[:1])
        require(is_layer and has_constant_weights(op), "its weights are not a constant matrix and vector")
    if isinstance(op, aten.Matmul):
        require(min(map(rank, op.operands)) >= 2, "a factor is a vector")
    if isinstance(op, SOFTMAXES):
        require(rank(op.input) and op.dim in (-1, rank(op.input) - 1), "it is not along the last axis")
    if isinstance(op, (*LOOKUPS, aten.SliceTensor, aten.Flip, aten.Cat, aten.Cumsum)):
        require(all(map(rank, op.operands[: 1 + isinstance(op, aten.Gather)])), "its input has no axis")
    if isinstance(op, aten.Cumsum):
        require(dtype(op.result) in (F32, I64), "running sums are generated for f32 and i64 alone")
    if isinstance(op, aten.Cat):
        require(len(kinds) == 1, "its parts differ in dtype")
    if isinstance(op, aten.ConstantPadNd):
        require(all(sizes.bounds(each)[0] >= 0 for each in op.pad), "it crops")
    if isinstance(op, aten.ArangeStartStep):
        require(not any(isinstance(each, float) for each in (op.start, op.step)), "its steps are fractions")
    if isinstance(op, AtenOp) and is_elementwise(op) and op.name in FORMULAS:
        _require_formula(op)


def _require_formula(op: AtenOp) -> None:
    element = dtype(op.input if op.has_trait(traits.Predicate) else op.result)
    require(element in FORMULAS[op.name].dtypes, f"the generator does not do this in {element}")
    if op.has_trait(traits.Predicate) and not op.family.startswith("logical"):
        require(all(dtype(each) is element for each in tensors_of(op)), "it compares tensors of two dtypes")
    numbers = [each for each in op.arguments().values() if type(each) in (int, float)]
    limit = 1 if element is BOOL else 1 << (8 * element.itemsize - 1)
    is_held = all(isinstance(each, int) and -limit <= each < limit for each in numbers)
    require(element.is_float or is_held or (element is BOOL and numbers == [1]), f"a number is no {element}")
    if isinstance(op, aten.PowTensorScalar):
        require(op.exponent in POWERS, "the generator has no kernel for this exponent")
