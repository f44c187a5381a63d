"""A list of instructions in the making: calls, copies and jumps on indices of values, and the memory that they need."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from xdsl.ir import Attribute

from ..dialects.arguments import LiteralType
from ..dialects.dtypes import BOOL
from ..dialects.types import BoolType, FloatType, dtype, is_tensor, nbytes, shape, tensor_type
from ..targets.formats import ET12
from ..targets.formats.tables import Table
from .memory import Buffer
from .values import Tensor, Values


class Assembler:
    def __init__(self) -> None:
        self.values = Values()
        self.operators: dict[str, int] = {}
        self.failures: dict[int, str] = {}
        """The message of each instruction that is there to fail."""
        self._instructions: list[Table] = []
        self._buffers: list[Buffer] = []

    def _new(self, type: Attribute, first: int | None = None) -> int:
        if isinstance(type, LiteralType):
            return self.values.variable(type.data)
        if not is_tensor(type):
            return self.values.variable({FloatType: 0.0, BoolType: False}.get(type.__class__, 0))
        now = len(self._instructions) if first is None else first
        self._buffers.append(Buffer(nbytes(type), now, now))
        return self.values.add(Tensor(shape(type), dtype(type), self._buffers[-1]))

    def _keep(self, index: int, until: int) -> None:
        if (tensor := self.values.tensor(index)) and tensor.buffer:
            tensor.buffer.last = max(tensor.buffer.last, until)

    def _call(self, kernel: str, arguments: list[int], result: int) -> int:
        operator = self.operators.setdefault(kernel, len(self.operators))
        self._instructions.append(ET12.KernelCall(op_index=operator, args=[*arguments, result]))
        return result

    def _copy(self, source: int, target: int) -> int:
        self._keep(source, len(self._instructions))
        self._keep(target, len(self._instructions))
        return self._call("aten::clone.out", [source, self.values.literal(None), target], target)

    @contextmanager
    def _only_if(self, flag: int) -> Iterator[None]:
        """Jumps over the instructions that the `with` block adds, unless the flag is true."""
        jump = len(self._instructions)
        self._instructions.append(ET12.JumpFalseCall())
        yield
        self._instructions[jump] = _jump(flag, len(self._instructions))

    @contextmanager
    def _unless(self, flag: int) -> Iterator[None]:
        with ExitStack() as skipped:
            with self._only_if(flag):
                skipped.enter_context(self._only_if(self.values.literal(False)))
            yield

    def _jump_back(self, unless: int, destination: int) -> None:
        self._instructions.append(_jump(unless, destination))

    def _fail(self, message: str) -> None:
        """A view of a negative size is InvalidArgument. Its kernel is in the runtime's core, which every app links."""
        self.failures[len(self._instructions)] = message
        nothing = self.values.add(Tensor((0,), BOOL, planned=False))
        self._call(
            "executorch_prim::et_view.default",
            [nothing, self.values.list_of("int", [self.values.literal(-2)])],
            nothing,
        )

    def _assign(self, moves: Iterable[tuple[int, int]]) -> None:
        """Each (target, source) at once, so whatever lies in a buffer that is about to change is copied out first."""
        moves = [(target, source) for target, source in moves if target != source]
        doomed = [tensor.buffer for target, _ in moves if (tensor := self.values.tensor(target))]
        for target, source in [(target, self._rescued(source, doomed)) for target, source in moves]:
            self._copy(source, target)

    def _rescued(self, index: int, endangered: Iterable[Buffer | None]) -> int:
        tensor = self.values.tensor(index)
        if tensor is None or tensor.buffer not in endangered:
            return index
        return self._copy(index, self._new(tensor_type(tensor.shape, tensor.dtype)))


def _jump(unless: int, destination: int) -> Table:
    return ET12.JumpFalseCall(cond_value_index=unless, destination_instruction=destination)
