"""What a caller passes to a method, and gets from it."""

from dataclasses import dataclass

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from ...base.errors import CompileError
from ...dialects import dtypes, sizes
from ...dialects.arguments import LiteralType
from ...dialects.dtypes import DType
from ...dialects.regions import yielded
from ...dialects.sizes import Shape
from ...dialects.types import BoolType, FloatType, Value, dtype, is_tensor, shape
from ...ir import methods
from ...targets.c_library import DTYPES
from .words import initializer, string

_MAX_RANK = 8
"""As in c/api.h."""


def dtype_of(type: Attribute) -> DType:
    """Of a tensor, or of a number that is known at run time."""
    if is_tensor(type):
        return dtype(type)
    return dtypes.BOOL if isinstance(type, BoolType) else dtypes.F64 if isinstance(type, FloatType) else dtypes.I64


@dataclass(frozen=True)
class Port:
    """An input or an output. A number travels as a tensor of rank 0."""

    name: str
    value: Value
    dims: Shape
    dtype: DType
    note: str = ""

    @staticmethod
    def of(name: str, value: Value, type: Attribute, note: str = "") -> "Port":
        port = Port(name, value, shape(type) if is_tensor(type) else (), dtype_of(type), note)
        if port.dtype not in DTYPES or len(port.dims) > _MAX_RANK:
            limits = f"up to {_MAX_RANK} axes, of {', '.join(each.name for each in DTYPES)}"
            raise CompileError(f"a C library cannot pass {port}; its tensors have {limits}")
        return port

    def __str__(self) -> str:
        return f"{self.name}: {self.form}"

    @property
    def form(self) -> str:
        """A size that varies is given by its bounds, as in `float32[1, 2..64]`."""
        spans = (str(low) if low == high else f"{low}..{high}" for low, high in self.bounds)
        return f"{self.dtype.name}[{', '.join(spans)}]"

    @property
    def bounds(self) -> list[tuple[int, int]]:
        return [(int(max(sizes.bounds(dim)[0], 0)), sizes.largest(dim)) for dim in self.dims]

    @property
    def most_bytes(self) -> int:
        return sizes.largest(sizes.product(most for _, most in self.bounds)) * self.dtype.itemsize

    @property
    def info(self) -> str:
        """As an xdsl_tensor_info."""
        least, most = (initializer(each[side] for each in self.bounds) for side in (0, 1))
        type = f"XDSL_TYPE_{self.dtype.name.upper()}"
        return initializer([string(self.name), type, self.dtype.itemsize, len(self.dims), least, most, self.most_bytes])


@dataclass(frozen=True)
class Interface:
    """What export has fixed, such as a flag or a None, is passed neither in nor out."""

    name: str
    inputs: list[Port]
    outputs: list[Port]
    written: dict[Value, Value]
    """The new value of each input that the model writes to."""
    fixed_results: list[object]

    @staticmethod
    def of(method: FuncOp) -> "Interface":
        results, targets = yielded(method.body), methods.written_inputs(method)
        written: dict[Value, Value] = {method.args[index]: value for index, value in zip(targets, results)}
        inputs = []
        for value, type in zip(method.args, methods.passed_types(method)):
            notes = {
                "in NHWC order": value.index in methods.channels_last_inputs(method),
                "which the call writes to": value in written,
            }
            if not isinstance(type, LiteralType):
                name = value.name_hint or f"input{len(inputs)}"
                inputs.append(Port.of(name, value, type, ", ".join(filter(notes.get, notes))))
        given = results[len(targets) :]
        computed = [each for each in given if not isinstance(each.type, LiteralType)]
        outputs = [Port.of(f"output{at}", each, each.type) for at, each in enumerate(computed)]
        fixed = [each.type.data for each in given if isinstance(each.type, LiteralType)]
        return Interface(method.sym_name.data, inputs, outputs, written, fixed)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.inputs))}) -> {', '.join(each.form for each in self.outputs)}"
