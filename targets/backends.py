"""What a back end is, and how the compiler finds one by its name."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any, ClassVar, Protocol

from xdsl.ir import Block, Dialect, Operation
from xdsl.passes import ModulePass

from ..base.errors import CompileError
from ..dialects import prim
from ..dialects.constants.blob import Blob
from ..dialects.regions import DelegateOp

ENTRY_POINTS = "xdsl_xnnpack.backends"
XNNPACK = "xnnpack"


class NamedData(Protocol):
    """The part of a file that the runtime hands to a back end by name. With `--weights`, it goes to the `.ptd`."""

    def add_named(self, blob: Blob, packing: tuple[object, ...] = ()) -> str:
        """Stores a constant and gives its name, which is a digest of its bytes and of `packing`."""
        ...


class Backend(ABC):
    """Runs some of a model's ops, through a delegate that is registered with the runtime.

    Attributes:
        name: how `backends=`, the IR and the report call it.
        runtime_id: the name under which its C++ side calls `register_backend`.
        passes: what it runs before partitioning, after XNNPACK's lowering. A string names a pass of `xdsl-opt`.
        dialect: the ops that these passes make, if they make any.
    """

    name: ClassVar[str]
    runtime_id: ClassVar[str]
    passes: ClassVar[Sequence[ModulePass | str]] = ()
    dialect: ClassVar[Dialect | None] = None

    @abstractmethod
    def claims(self, op: Operation) -> bool:
        """Whether it runs this op, with eager's results for any numbers. A claimed aten op is not decomposed."""

    @abstractmethod
    def payload(self, call: DelegateOp, data: NamedData) -> bytes:
        """What the delegate is initialized with. A call passes it `call.arguments` and then the results."""

    def prepare(self, block: Block) -> None:  # noqa: B027
        """A last change to a block whose ops are about to be grouped."""

    def delegates(self, ops: list[Operation]) -> Iterable[DelegateOp]:
        """The calls for a run of claimed ops, which are in order and in no block. By default there is one."""
        return [prim.Delegate.named(self.name, ops)]

    def run(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        """For the interpreter: the results of an op of its `dialect`, on torch tensors."""
        raise CompileError(f"the back end {self.name} gives {op.name} no meaning")


_registered: dict[str, Backend] = {}


def register_backend(backend: Backend) -> None:
    """Makes a back end known to this process. An installed package uses the entry point `xdsl_xnnpack.backends`."""
    if backend.name in _installed():
        raise ValueError(f"an installed package has a back end named {backend.name!r} already")
    _registered[backend.name] = backend


def named(name: str) -> Backend:
    if name not in _registered:
        if name not in _installed():
            known = ", ".join(sorted({*_registered, *_installed()}))
            raise CompileError(f"no back end is named {name!r}; install or register it. These are known: {known}")
        _registered[name] = entry_points(group=ENTRY_POINTS)[name].load()()
    return _registered[name]


def in_order(names: Sequence[str]) -> list[Backend]:
    """Those of the option `backends`, and XNNPACK, which takes what they leave."""
    return [named(each) for each in dict.fromkeys([*names, XNNPACK])]


def claiming(op: Operation, backends: Iterable[Backend]) -> Backend | None:
    return next((each for each in backends if each.claims(op)), None)


@cache
def _installed() -> set[str]:
    return entry_points(group=ENTRY_POINTS).names
