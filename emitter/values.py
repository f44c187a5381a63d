"""The table of values of one method: tensors with their storage, numbers and lists."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..base.errors import CompileError
from ..dialects.dtypes import DType
from ..dialects.sizes import Shape, is_static, largest
from ..dialects.types import MAX_SIZE
from ..targets.formats import ET12
from ..targets.formats.tables import Table
from .memory import Buffer

_LISTS = {"int": ET12.IntList, "float": ET12.DoubleList, "bool": ET12.BoolList, "tensor": ET12.TensorList}
_STATIC, _BOUNDED = 0, 1
_EXTERNAL = 1


@dataclass
class Tensor:
    shape: Shape
    dtype: DType
    buffer: Buffer | None = None
    """Planned memory. A view of varying size has that of its base, but gets its address at run time."""
    data: int = 0
    """For a constant, its index in the constant segment; for state, that of its initial bytes."""
    planned: bool = True
    channels_last: bool = False
    offset: int = 0
    """In bytes, from the start of the buffer."""

    def viewed(self, shape: Shape, dtype: DType, offset: int = 0) -> "Tensor":
        """A second tensor in the same memory, whose address must be known now."""
        return Tensor(shape, dtype, self.buffer, 0 if self.buffer else self.data, offset=self.offset + offset)

    def table(self, key: str | None = None) -> Table:
        """With a key, its data is that entry of a .ptd."""
        sizes = [largest(dim) for dim in self.shape]
        if self.dtype.scalar_type is None or max(sizes, default=0) > MAX_SIZE:
            raise CompileError(f"the runtime cannot hold a tensor of {self.dtype} with the sizes {sizes}")
        place = None
        if self.buffer and self.planned:
            high, low = divmod(self.buffer.offset + self.offset, 1 << 32)
            place = ET12.AllocationDetails(memory_id=self.buffer.arena, memory_offset_low=low, memory_offset_high=high)
        return ET12.Tensor(
            scalar_type=self.dtype.scalar_type,
            sizes=sizes,
            dim_order=(0, 2, 3, 1) if self.channels_last else range(len(sizes)),
            data_buffer_idx=0 if key else self.data,
            allocation_info=place,
            shape_dynamism=_STATIC if is_static(self.shape) else _BOUNDED,
            extra_tensor_info=ET12.ExtraTensorInfo(fully_qualified_name=key, location=_EXTERNAL) if key else None,
        )


class Values:
    def __init__(self) -> None:
        self.entries: list[Tensor | Table] = []
        self._literals: dict[str, int] = {}

    def add(self, entry: Tensor | Table) -> int:
        self.entries.append(entry)
        return len(self.entries) - 1

    def tensor(self, index: int) -> Tensor | None:
        entry = self.entries[index]
        return entry if isinstance(entry, Tensor) else None

    def is_null(self, index: int) -> bool:
        return self.entries[index] == ET12.Null()

    def variable(self, initial: float | str | None) -> int:
        """A number that an instruction or the caller may overwrite."""
        match initial:
            case None:
                return self.add(ET12.Null())
            case bool():
                return self.add(ET12.Bool(bool_val=initial))
            case int():
                return self.add(ET12.Int(int_val=initial))
            case float():
                return self.add(ET12.Double(double_val=initial))
        return self.add(ET12.String(string_val=initial))

    def literal(self, value: float | str | None) -> int:
        if repr(value) not in self._literals:
            self._literals[repr(value)] = self.variable(value)
        return self._literals[repr(value)]

    def list_of(self, kind: str, items: Sequence[float], optional_items: bool = False) -> int:
        """Floats and bools are given as they are; ints and tensors as value indices."""
        return self.add((ET12.OptionalTensorList if kind == "tensor" and optional_items else _LISTS[kind])(items=items))

    def tables(self, key_of: Callable[[Tensor], str | None], unused: Sequence[Tensor] = ()) -> list[Table]:
        entries = [*self.entries, *unused]
        return [ET12.EValue(val=each.table(key_of(each)) if isinstance(each, Tensor) else each) for each in entries]
